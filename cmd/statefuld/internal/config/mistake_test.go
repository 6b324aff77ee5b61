package config

import (
	"path/filepath"
	"strings"
	"testing"
)

// mistakes has files, and the parts of the message that each must get, joined by "…".
var mistakes = []struct{ file, message string }{
	{"", "no [[upstream]]"},
	{upstreamA, `[[upstream]] "a": no request could reach it`},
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
	{"[upstream]\nname = 'a'", "upstream: must be written [[upstream]]"},
	{"model = ['m']\n" + upstreamA, "line 1: model: must be written [[model]]"},
	{upstreamA + "[[models]]", "line 4: models: unknown table; did you mean [[model]]?"},
	{upstreamA + modelM + "[[key]]\nkey = 'HIDDEN'", "line 8: key in [[key]] number 1: unknown key"},
	{"listen = ':1'\n" + upstreamA, "line 1: listen…flags"},
	{"upstream = [{ name = 'a' }]", `url in [[upstream]] "a": is missing`},

	{upstreamA + modelM + "[[key]]\nname = 'a'\n[[Key]]\nname = 'b'", "Key: unknown table; did you mean [[key]]?"},
	{upstreamA + "api = ''\n[[upstream]]\nname = 'b'\nurl = 'http://h'\napi = []", `line 8: api in [[upstream]] "b": must be text`},
	{upstreamA + modelM + "price = { input = 1, output = 1, cache = 1 }", "line 7: price.cache in…did you mean cached?"},
	{upstreamA + modelM + "price = { input = '1', output = 1 }", "line 7: price.input in…such as 0.25"},
	{upstreamA + modelM + "price = 1979-05-27", "price in…must be a table…not a date"},
	{upstreamA + modelM + "context_window = 3_000_000_000", "context_window in…from 1 to 2147483647"},
	{upstreamA + "adapt = [['a']]", "config.toml: adapt in…entry 1 must be text"},
	{upstreamA + "key_evn = 'X'", `line 4: key_evn in [[upstream]] "a": unknown key; did you mean key_env?`},
	{upstreamA + "api_key = 'HIDDEN'", "line 4: api_key…did you mean key_env?"},
	{upstreamA + "Default = true", "did you mean default?"},
	{upstreamA + "zebra = 1\napple = 1", "line 4: zebra…the keys here are name, url"},
	{upstreamA + "[[upstream]]\nurl = 'http://h'", "name in [[upstream]] number 2: is missing"},
	{upstreamA + "default = 'HIDDEN'", "line 4: default…must be true or false, and not text"},
	{upstreamA + "api = 1", "line 4: api…must be text"},
	{upstreamA + "profile = ' '", "profile…is empty"},
	{upstreamA + "adapt = 'text_only'", "line 4: adapt…must be a list"},
	{upstreamA + "adapt = ['a', 2]", "line 4: adapt…entry 2 must be text"},
	{upstreamA + "drop_fields = ['model']", `drop_fields…cannot name "model"`},
	{upstreamA + "pass_fields = ['x']\ndrop_fields = ['x']", `drop_fields…pass_fields names "x" too`},
	{upstreamA + "set_fields = { store = true }", `set_fields…cannot set "store"`},
	{upstreamA + "set_fields = { x = nan }", "set_fields…JSON"},
	{upstreamA + "set_fields = ['x=1']", "line 4: set_fields…must be a table"},

	{upstreamA + "headers = ['Authorization: HIDDEN']", "line 4: headers…must be a table"},
	{upstreamA + "headers = { 'Authorization: HIDDEN' = '' }", "headers in…name"},
	{upstreamA + "[upstream.headers]\nA = 'x'\nB = \"HIDDEN\\nx\"", "headers.B…line break"},
	{upstreamA + "[upstream.headers]\na = 'x'\nA = 'HIDDEN'", "headers.a…twice"},
	{upstreamA + "headers.content-length = '1'", "headers.content-length…cannot be set"},

	{upstreamA + "key_env = 'NOT_SET'", "key_env…NOT_SET is not set"},
	{upstreamA + "key_env = 'EMPTY'", "key_env…EMPTY is empty"},
	{upstreamA + "key_env = 'gsk_HIDDEN'", "key_env…not the key itself"},
	{upstreamA + "key_file = 'sk-HIDDEN'", "key_file…cannot be read…not the key itself"},
	{upstreamA + "key_file = 'none.txt'", "key_file…none.txt cannot be read"},
	{upstreamA + "key_file = 'empty.txt'", "key_file…empty.txt is empty"},
	{upstreamA + "key_file = 'two.txt'", "key_file…only keys…line 2"},
	{upstreamA + "key_file = 'a'\nkey_env = 'B'", "key_env…cannot be combined with key_file"},
	{upstreamA + "key_env = 'B'\npass_client_key = true", "pass_client_key…cannot be combined with key_env"},
	{upstreamA + "key_env = 'B'\nheaders.authorization = 'HIDDEN'", "headers…cannot be combined with key_env"},

	{upstreamA + "[[model]]\nname = 'm'", `upstream in [[model]] "m": is missing`},
	{upstreamA + modelM + "context_window = '128k'", "line 7: context_window…whole number"},
	{upstreamA + modelM + "max_output_tokens = 0", "max_output_tokens…from 1"},
	{upstreamA + modelM + "efforts = ['hihg']", `efforts…"hihg"`},
	{upstreamA + modelM + "input_modalities = ['images']", `input_modalities…"images"`},
	{upstreamA + modelM + "price = { input = 1 }", "price.output…is missing"},
	{upstreamA + modelM + "price = { input = -1, output = 1 }", "price.input…zero or more"},
	{upstreamA + modelM + "[model.price]\ninput = '1'", "line 8: price.input…must be a decimal number"},
	{upstreamA + modelM + "[model.price]\ncache = 1", "line 8: price.cache…did you mean cached?"},

	// Package upstream finds these.
	{"[[upstream]]\nname = 'a'\nurl = 'ftp://u:HIDDEN@h'", "url in"},
	{upstreamA + "api = 'grpc'", "api in…grpc"},
	{upstreamA + "profile = 'other'", "profile in…other"},
	{upstreamA + "adapt = ['other']", "adapt in…other"},
	{upstreamA + upstreamA, "name in"},
	{upstreamA + "default = true\n[[upstream]]\nname = 'b'\nurl = 'http://h'\ndefault = true", `default in [[upstream]] "b"`},
	{upstreamA + "pass_client_key = true\n[[upstream]]\nname = 'b'\nurl = 'http://h'\npass_client_key = true", "pass_client_key in"},
	{upstreamA + modelM + modelM, "name in"},
	{upstreamA + "[[model]]\nname = 'm'\nupstream = 'nowhere'", "upstream in…nowhere"},
	{modelM + "fallback = [\n'nothing']\n" + upstreamA, `fallback in [[model]] "m"…nothing`},
	{upstreamA + modelM + "adapt = ['other']", "adapt in [[model]]"},
	{upstreamA + modelM + "[[model]]\nname = 'n'\nupstream = 'a'\naliases = ['m']", "aliases in"},
}

func TestMistakesAreLocated(t *testing.T) {
	t.Setenv("EMPTY", " ")
	dir := t.TempDir()
	write(t, dir, "empty.txt", "\r\n")
	write(t, dir, "two.txt", "HIDDEN\nHIDDEN HIDDEN")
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
