package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestAKeyFileHasAKeyOnEachLine(t *testing.T) {
	for text, want := range map[string][]string{
		"# ours\r\nsk-a\r\n\r\n sk-b#1 # Ann's\r\nsk-a\r\n#sk-old\r\n": {"sk-a", "sk-b#1"},
		"sk-a\nsk-a\n": {"sk-a"},
		"#odd\n":       {"#odd"},
	} {
		dir := t.TempDir()
		write(t, dir, "a.key", text)
		if got := load(t, dir, upstreamA+"default = true\nkey_file = 'a.key'").Routes.Providers[0].Options.AllKeys(); !slices.Equal(got, want) {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestAKeyCommandRunsBesideTheFile(t *testing.T) {
	dir := t.TempDir()
	f := load(t, dir, upstreamA+"default = true\nkey_command = [\"./token\", \"a b\"]\nkey_lifetime = \"90s\"")
	c := f.Routes.Providers[0].Options.KeyCommand
	if !slices.Equal(c.Args, []string{filepath.Join(dir, "token"), "a b"}) || c.Dir != dir || c.Lifetime != 90*time.Second || f.SecretAt == "" {
		t.Errorf("got %+v, and a secret at %q", c, f.SecretAt)
	}
}

func TestMistakesInAnUpstreamsKeys(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "bad.key", "sk-a\nBearer sk-SECRET\n")
	write(t, dir, "many.key", strings.Repeat("sk-a\n", maxUpstreamKeys+1))
	for settings, want := range map[string]string{
		`key_file = "bad.key"`:                          "line 2",
		`key_file = "many.key"`:                         "more than 256",
		`key_command = []`:                              "key_command",
		`key_lifetime = "5m"`:                           "has none",
		"key_command = [\"a\"]\nkey_lifetime = \"5\"":   "length of time",
		"key_command = [\"a\"]\nkey_file = \"bad.key\"": "cannot be combined",
	} {
		_, err := Load(write(t, dir, "config.toml", upstreamA+settings))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}

func TestInitDoesNotWriteOverSeveralKeys(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a.key", "sk-a\nsk-b\n")
	d := &Draft{path: filepath.Join(dir, "config.toml"), doc: &document{}}
	d.doc.Upstreams = []upstreamTable{{Name: "a", KeyFile: "a.key"}, {Name: "b", KeyCommand: []string{"token"}}}
	testkit.Must(t, d.renewUpstreamKey(0, "sk-b"))
	for i := range d.doc.Upstreams {
		if d.renewUpstreamKey(i, "sk-new") == nil {
			t.Errorf("upstream %d took a new key", i)
		}
	}
}
