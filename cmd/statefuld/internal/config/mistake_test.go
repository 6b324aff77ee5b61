package config

import (
	"path/filepath"
	"strings"
	"testing"
)

// mistakes has files, and the parts of the message that each must get, joined by "…".
var mistakes = []struct{ file, message string }{
	{"", "no [[upstream]]"},
	{upstreamA, `line 1: [[upstream]] "a": no request could reach it`},
	{upstreamA + "key_env = sk-HIDDEN", "line 4: key_env: not valid TOML…needs straight quotes"},
	{upstreamA + `key_file = "C:\keys\HIDDEN"`, "line 4: key_file: not valid TOML…single quotes"},
	{upstreamA + "api =\u00A0'chat'", "line 4: api…U+00A0…no-break space"},
	{upstreamA + "api\u00A0= 'chat'", "line 4…no-break space"},
	{upstreamA + "\u00A0api = 'chat'", "line 4…U+00A0…no-break space"},
	{upstreamA + "api = 'é'\u200B", "line 4: api…U+200B"},
	{upstreamA + "api = “chat”", "line 4: api…U+201C…straight quotes"},
	{upstreamA + `api = "\é"`, "line 4: api…U+00E9"},
	{upstreamA + "api =\xa0'chat'", "line 4: api…not UTF-8"},
	{"# old\r\r[[upstream]]\r\nsk-HIDDEN", "line 4: not valid TOML"},
	{upstreamA + "sk-HIDDEN", "line 4: not valid TOML"},
	{upstreamA + "url = 'http://HIDDEN'", "line 4: url…already defined"},
	{upstreamA + "# caf\xe9", "line 4…UTF-8"},
	{"[upstream]\nname = 'a'", "line 1: upstream: must be written [[upstream]]"},
	{"model = ['m']\n" + upstreamA, "line 1: model: must be written [[model]]"},
	{upstreamA + "[[models]]", "line 4: models: unknown table; did you mean [[model]]?"},
	{upstreamA + modelM + "[[key]]\nkey = 'HIDDEN'", "line 8: key in [[key]] number 1: unknown key"},
	{"listen = ':1'\n" + upstreamA, "line 1: listen…flags"},
	{"upstream = [{ name = 'a' }]", `line 1: url in [[upstream]] "a": is missing`},

	{upstreamA + "key_evn = 'X'", `line 4: key_evn in [[upstream]] "a": unknown key; did you mean key_env?`},
	{upstreamA + "api_key = 'HIDDEN'", "line 4: api_key…did you mean key_env?"},
	{upstreamA + "Default = true", "did you mean default?"},
	{upstreamA + "zebra = 1\napple = 1", "line 4: zebra…the keys here are name, url"},
	{upstreamA + "[[upstream]]\nurl = 'http://h'", "line 4: name in [[upstream]] number 2: is missing"},
	{upstreamA + "default = 'HIDDEN'", "line 4: default…must be true or false, and not text"},
	{upstreamA + "api = 1", "line 4: api…must be text"},
	{upstreamA + "profile = ' '", "line 4: profile…is empty"},
	{upstreamA + "adapt = 'text_only'", "line 4: adapt…must be a list"},
	{upstreamA + "adapt = ['a', 2]", "line 4: adapt…entry 2 must be text"},
	{upstreamA + "drop_fields = ['model']", `line 4: drop_fields…cannot name "model"`},
	{upstreamA + "pass_fields = ['x']\ndrop_fields = ['x']", `line 5: drop_fields…pass_fields names "x" too`},
	{upstreamA + "set_fields = { store = true }", `line 4: set_fields…cannot set "store"`},
	{upstreamA + "set_fields = { x = nan }", "line 4: set_fields…JSON"},
	{upstreamA + "set_fields = ['x=1']", "line 4: set_fields…must be a table"},

	{upstreamA + "headers = ['Authorization: HIDDEN']", "line 4: headers…must be a table"},
	{upstreamA + "headers = { 'Authorization: HIDDEN' = '' }", "line 4: headers in…name"},
	{upstreamA + "[upstream.headers]\nA = 'x'\nB = \"HIDDEN\\nx\"", "line 6: headers.B…line break"},
	{upstreamA + "[upstream.headers]\na = 'x'\nA = 'HIDDEN'", "line 6: headers.A…twice"},
	{upstreamA + "headers.content-length = '1'", "line 4: headers.content-length…cannot be set"},

	{upstreamA + "key_env = 'NOT_SET'", "line 4: key_env…NOT_SET is not set"},
	{upstreamA + "key_env = 'EMPTY'", "line 4: key_env…EMPTY is empty"},
	{upstreamA + "key_env = 'gsk_HIDDEN'", "line 4: key_env…not the key itself"},
	{upstreamA + "key_file = 'sk-HIDDEN'", "line 4: key_file…cannot be read…not the key itself"},
	{upstreamA + "key_file = 'none.txt'", "line 4: key_file…none.txt cannot be read"},
	{upstreamA + "key_file = 'empty.txt'", "line 4: key_file…empty.txt is empty"},
	{upstreamA + "key_file = 'two.txt'", "line 4: key_file…only the key"},
	{upstreamA + "key_file = 'a'\nkey_env = 'B'", "line 5: key_env…cannot be combined with key_file"},
	{upstreamA + "key_env = 'B'\npass_client_key = true", "line 5: pass_client_key…cannot be combined with key_env"},
	{upstreamA + "key_env = 'B'\nheaders.authorization = 'HIDDEN'", "line 5: headers…cannot be combined with key_env"},

	{upstreamA + "[[model]]\nname = 'm'", `line 4: upstream in [[model]] "m": is missing`},
	{upstreamA + modelM + "context_window = '128k'", "line 7: context_window…whole number"},
	{upstreamA + modelM + "max_output_tokens = 0", "line 7: max_output_tokens…from 1"},
	{upstreamA + modelM + "efforts = ['hihg']", `line 7: efforts…"hihg"`},
	{upstreamA + modelM + "input_modalities = ['images']", `line 7: input_modalities…"images"`},
	{upstreamA + modelM + "price = { input = 1 }", "line 7: price.output…is missing"},
	{upstreamA + modelM + "price = { input = -1, output = 1 }", "line 7: price.input…zero or more"},
	{upstreamA + modelM + "[model.price]\ninput = '1'", "line 8: price.input…must be a number"},
	{upstreamA + modelM + "[model.price]\ncache = 1", "line 8: price.cache…did you mean cached?"},

	// Package upstream finds these.
	{"[[upstream]]\nname = 'a'\nurl = 'ftp://u:HIDDEN@h'", "line 3: url in"},
	{upstreamA + "api = 'grpc'", "line 4: api in…grpc"},
	{upstreamA + "profile = 'other'", "line 4: profile in…other"},
	{upstreamA + "adapt = ['other']", "line 4: adapt in…other"},
	{upstreamA + upstreamA, "line 5: name in"},
	{upstreamA + "default = true\n[[upstream]]\nname = 'b'\nurl = 'http://h'\ndefault = true", `line 8: default in [[upstream]] "b"`},
	{upstreamA + "pass_client_key = true\n[[upstream]]\nname = 'b'\nurl = 'http://h'\npass_client_key = true", "line 8: pass_client_key in"},
	{upstreamA + modelM + modelM, "line 8: name in"},
	{upstreamA + "[[model]]\nname = 'm'\nupstream = 'nowhere'", "line 6: upstream in…nowhere"},
	{modelM + "fallback = [\n'nothing']\n" + upstreamA, `line 4: fallback in [[model]] "m"…nothing`},
	{upstreamA + modelM + "adapt = ['other']", "line 7: adapt in [[model]]"},
	{upstreamA + modelM + "[[model]]\nname = 'n'\nupstream = 'a'\naliases = ['m']", "line 10: aliases in"},
}

func TestMistakesAreLocated(t *testing.T) {
	t.Setenv("EMPTY", " ")
	dir := t.TempDir()
	write(t, dir, "empty.txt", "\r\n")
	write(t, dir, "two.txt", "HIDDEN\nHIDDEN")
	for _, mistake := range mistakes {
		path := write(t, dir, "config.toml", mistake.file)
		_, err := Load(path)
		if err == nil {
			t.Errorf("this was accepted:\n%s", mistake.file)
			continue
		}
		for part := range strings.SplitSeq(path+"…"+mistake.message, "…") {
			if !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "HIDDEN") {
				t.Errorf("want %q and no secret in: %v", part, err)
			}
		}
	}
}

func TestMissingFileIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "none.toml")
	if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	for _, mistake := range mistakes {
		f.Add(mistake.file)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		if strings.Contains(content, "key_file") {
			return // It could name any file, outside the test's folder too.
		}
		path := write(t, dir, "config.toml", content)
		if _, err := Load(path); err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Errorf("the file is not named in: %v", err)
		}
	})
}
