package config

import (
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// The smallest tables. Each has three lines.
const (
	upstreamA = "[[upstream]]\nname = 'a'\nurl = 'http://127.0.0.1:1/v1'\n"
	modelM    = "[[model]]\nname = 'm'\nupstream = 'a'\n"
)

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func load(t *testing.T, dir, content string) *File {
	t.Helper()
	f, err := Load(write(t, dir, "config.toml", content))
	testkit.Must(t, err)
	return f
}

func TestEveryKeyIsRead(t *testing.T) {
	t.Setenv("A_KEY", " sk-a\r")
	f := load(t, t.TempDir(), upstreamA+`api = "chat"
profile = "plain"
key_env = "A_KEY"
pass_client_key = false
pass_fields = [" seed "]
drop_fields = ["user"]
set_fields.thinking.type = "enabled"
adapt = ["text_only"]
[upstream.headers]
x-title = "mine"

[[upstream]]
name = "b"
url = "http://127.0.0.1:2"
pass_client_key = true
default = true

`+modelM+`upstream_model = "real"
aliases = ["gpt"]
fallback = ["n"]
set_fields = { top_k = 20 }
adapt = ["text_only"]
description = "Quick"
context_window = 128_000
max_output_tokens = 8000
input_modalities = ["text"]
efforts = ["low", "high"]
price = { input = 0.5, cached = 0, output = 2 }

[[model]]
name = "n"
upstream = "b"
`)
	want := upstream.Routes{
		Providers: []upstream.Provider{
			{Name: "a", URL: "http://127.0.0.1:1/v1", Options: upstream.Options{
				API: "chat", Profile: "plain", Key: "sk-a", PassFields: []string{"seed"}, DropFields: []string{"user"},
				SetFields: []byte(`{"thinking":{"type":"enabled"}}`), Adapt: []string{"text_only"}, Header: http.Header{"X-Title": {"mine"}},
			}},
			{Name: "b", URL: "http://127.0.0.1:2", Options: upstream.Options{Header: http.Header{}}, PassClientKey: true, Default: true},
		},
		Models: []upstream.Model{
			{
				Name: "m", Provider: "a", UpstreamModel: "real", Aliases: []string{"gpt"}, Fallback: []string{"n"},
				SetFields: []byte(`{"top_k":20}`), Adapt: []string{"text_only"}, Description: "Quick", ContextWindow: 128000,
				MaxOutputTokens: 8000, InputModalities: []string{"text"}, Efforts: []string{"low", "high"},
			},
			{Name: "n", Provider: "b", UpstreamModel: "n"},
		},
	}
	if !reflect.DeepEqual(f.Routes, want) {
		t.Errorf("got  %+v\nwant %+v", f.Routes, want)
	}
	if want := map[string]team.Price{"m": {Input: 0.5, CacheWrite: 0.5, Output: 2}}; !reflect.DeepEqual(f.Team.Prices, want) {
		t.Errorf("the prices are %v", f.Team.Prices)
	}
	if !strings.HasSuffix(f.PassClientKeyAt, `: pass_client_key in [[upstream]] "b"`) {
		t.Errorf("pass_client_key is at %s", f.PassClientKeyAt)
	}
}

func TestExample(t *testing.T) {
	t.Setenv("DEEPSEEK_API_KEY", "sk-1")
	t.Setenv("ANTHROPIC_API_KEY", "sk-2")
	f, err := Load(testkit.Path(t, "config", "example.toml"))
	testkit.Must(t, err)
	if len(f.Routes.Models) != 3 || f.Routes.Providers[1].Options.Key != "sk-2" {
		t.Errorf("got %+v", f.Routes)
	}
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	for name, saveAs := range map[string]encoding.Encoding{
		"UTF-8": unicode.UTF8, "UTF-8 with a mark": unicode.UTF8BOM,
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		save := func(text string) string {
			saved, err := saveAs.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			testkit.Must(t, err)
			return saved
		}
		dir := t.TempDir()
		write(t, dir, "clé", save("sk-a\n\n"))
		if key := load(t, dir, save(upstreamA+"key_file = 'clé'\n"+modelM)).Routes.Providers[0].Options.Key; key != "sk-a" {
			t.Errorf("%s: the key is %q", name, key)
		}
	}
}

func TestKeyFileByAnyPath(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for _, path := range []string{write(t, home, "key", "sk-a"), "~/key"} {
		if key := load(t, t.TempDir(), upstreamA+"key_file = '"+path+"'\n"+modelM).Routes.Providers[0].Options.Key; key != "sk-a" {
			t.Errorf("%s: the key is %q", path, key)
		}
	}
}

func TestSecretsAreFound(t *testing.T) {
	t.Setenv("A_KEY", "sk-a")
	dir := t.TempDir()
	write(t, dir, "key", "sk-a")
	for settings, want := range map[string]string{
		"url = 'http://h?api-version=1'\nheaders.X-Title = 't'\npass_client_key = true": "",

		"url = 'http://h'\nkey_env = 'A_KEY'":     ": key_env",
		"url = 'http://h'\nkey_file = 'key'":      ": key_file",
		"url = 'http://h'\nheaders.api-key = 'k'": ": headers",
		"url = 'http://u:p@h'":                    ": url",
		"url = 'http://h?key=k'":                  ": url",
	} {
		got := load(t, dir, "[[upstream]]\nname = 'a'\n"+settings+"\n"+modelM).SecretAt
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}
