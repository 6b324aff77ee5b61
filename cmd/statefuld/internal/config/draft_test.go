package config

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding"

	"github.com/statefuld/statefuld/internal/testkit"
)

const draftUpstream = "[[upstream]] # mine\nname = 'a'\nurl = 'http://a.test/v1'\ndefault = true\n"

func openDraftOf(t *testing.T, content string) *Draft {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
	d, err := OpenDraft(path)
	testkit.Must(t, err)
	return d
}

func savedText(t *testing.T, d *Draft) string {
	t.Helper()
	testkit.Must(t, d.Save())
	text, err := os.ReadFile(d.path)
	testkit.Must(t, err)
	return string(text)
}

func TestDraftKeepsLineEndsAndEncoding(t *testing.T) {
	const added = "\n[[upstream]]\nname = \"a-2\"\nurl = \"http://b.test\"\n\n[[model]]\nname = \"m\\\"\"\nupstream = \"a-2\"\n"
	for _, mark := range []string{"", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		encode := func(text string) string {
			e := encoding.Nop
			if mark != "" {
				e = markedEncodings[mark]
			}
			encoded, err := e.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			testkit.Must(t, err)
			return encoded
		}
		d := openDraftOf(t, encode(draftUpstream))
		_, err := d.PutUpstream(Upstream{Name: "a", URL: "http://b.test", Models: []string{`m"`, `m"`}})
		if testkit.Must(t, err); savedText(t, d) != encode(draftUpstream+added) {
			t.Errorf("%q: got %q", mark, d.text)
		}
	}
}

func TestDraftChangesATableInPlace(t *testing.T) {
	d := openDraftOf(t, "[server]\nurl = 'http://old.test' # ours\n  key_env = 'OLD'\n[search]\nservice = 'brave'\nkey_file = 'b.key'\n"+draftUpstream)
	testkit.Must(t, d.PutServer("http://new.test", "TEAM"))
	testkit.Must(t, d.PutSearch("exa", "", ""))
	_, err := d.PutUpstream(Upstream{URL: "http://A.test/", Key: "KEY"})
	testkit.Must(t, err)
	want := "[server]\nkey_file = \"keys/server.key\"\nurl = \"http://new.test\" # ours\n  # key_env = 'OLD'\n[search]\nservice = \"exa\"\n# key_file = 'b.key'\n" +
		strings.Replace(draftUpstream, "mine\n", "mine\nkey_file = \"keys/a.key\"\n", 1)
	if got := savedText(t, d); got != want {
		t.Errorf("got\n%s", got)
	}
	if s, err := LoadServer(d.path); err != nil || s.Key != "TEAM" {
		t.Errorf("%+v, %v", s, err)
	}
	info, err := os.Stat(filepath.Join(filepath.Dir(d.path), "keys", "a.key"))
	if testkit.Must(t, err); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the key's file has the mode %v", info.Mode())
	}
}

func TestDraftRefusesWhatItCannotChange(t *testing.T) {
	for want, content := range map[string]string{
		"key_env":         draftUpstream + "key_env = 'NOT_SET'\n",
		"pass_client_key": draftUpstream + "pass_client_key = true\n",
		"written inline":  "upstream = [{name = 'a', url = 'http://a.test'}]",
		"by hand":         "upstream = [{name = 'b', url = 'http://b.test'}]",
	} {
		if _, err := openDraftOf(t, content).PutUpstream(Upstream{Name: "a", URL: "http://a.test", Key: "KEY"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestDraftDoesNotOverwriteAnEditMadeMeanwhile(t *testing.T) {
	d := openDraftOf(t, "")
	testkit.Must(t, d.PutServer("http://a.test", ""))
	testkit.Must(t, os.WriteFile(d.path, []byte(draftUpstream), 0o600))
	if err := d.Save(); err == nil || !strings.Contains(err.Error(), "changed meanwhile") {
		t.Error(err)
	}
}

func TestDraftWritesThroughALink(t *testing.T) {
	target, link := openDraftOf(t, draftUpstream).path, filepath.Join(t.TempDir(), "config.toml")
	if err := os.Symlink(target, link); err != nil {
		t.Skip("this system makes no links:", err)
	}
	d, err := OpenDraft(link)
	testkit.Must(t, err)
	testkit.Must(t, d.PutServer("http://a.test", ""))
	testkit.Must(t, d.Save())
	if s, err := LoadServer(target); err != nil || s.URL != "http://a.test" {
		t.Errorf("%+v, %v", s, err)
	}
}
