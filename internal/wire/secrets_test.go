package wire

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func secretsOf(members string) *Secrets {
	var s Secrets
	s.AddTools(rawjson.Value(`[{"type":"namespace","tools":[{"type":"mcp",` + members + `}]}]`))
	return &s
}

func TestScrub(t *testing.T) {
	const long = `"authorization":"0123456789abcdefghijKLMNOP"`
	for _, c := range []struct{ name, members, text, want string }{
		{"short token", `"authorization":"open"`, `got 'open'`, `got '█'`},
		{"too short", `"authorization":"a"`, `a bad tool`, `a bad tool`},
		{"bearer", `"headers":{"A":"Bearer t0k3n"}`, `Bearer token t0k3n`, `Bearer token █`},
		{"wrong shape", `"headers":[["A","t0k3n"],{"B":123456}]`, `t0k3n 123456`, `█ █`},
		{"setting", `"server_url":"https://h/?format=json&key=open"`, `no json at open`, `no json at █`},
		{"URL", `"server_url":"https://ann1:pw%2F1@h/p?k=A1+b%2F#t=F00D"`, `https://ann1:pw%2F1@h/p?k=A1+b%2F#t=F00D`, `https://█h/p?█#█`},
		{"URL's parts", `"server_url":"https://ann1:pw%2F1@h/?k=A1+b%2F&BARE"`, `ann1, pw/1, A1 b/, BARE, YW5uMTpwdy8x`, `█, █, █, █, █`},
		{"broken URL", `"server_url":"https://ann:Pw12/Rest@h"`, `bad port ":Pw12"`, `bad port ":█"`},
		{"JSON", `"authorization":"a\"b/é😀\n1"`, `"a\"b\/\u00e9\ud83d\ude00\n1".`, `"█".`},
		{"JSON twice", `"authorization":"a\"b\\<c"`, `is a\\\"b\\\\\\u003cc.`, `is █.`},
		{"Python", `"authorization":"it's é"`, `b'it\'s \xc3\xa9'`, `b'█'`},
		{"percent twice", `"authorization":"a/b+c="`, `?t=a%252Fb%252Bc%253D`, `?t=█`},
		{"HTML", `"authorization":"a&b'c"`, `is a&amp;b&#39;c.`, `is █.`},
		{"our cut", long, `got 01234…`, `got █…`},
		{"cut with no mark", long, `got 01234`, `got █`},
		{"Pydantic's cut", long, `'012345...MNOP'}`, `'█...█'}`},
		{"middle", long, `'56789abcdefghi'`, `'█'`},
		{"chance", long, `0123 and MNOP stay\n%20`, `0123 and MNOP stay\n%20`},
	} {
		if got := strings.ReplaceAll(secretsOf(c.members).Scrub(c.text), redacted, "█"); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestScrubIsBounded(t *testing.T) {
	got := secretsOf(`"authorization":"SECRET-token"`).Scrub(strings.Repeat(" ", maxScrubbed-len("SECRET")) + "SECRET-token and more")
	if got = strings.TrimSpace(got); got != redacted+"…" {
		t.Errorf("a long text ends in %q", got)
	}
	var huge strings.Builder
	for i := range maxSecretPieces / 4 {
		fmt.Fprintf(&huge, "%x-", i)
	}
	if got := secretsOf(`"authorization":"` + huge.String() + `","headers":{"A":"L4st"}`).Scrub("got L4st"); got != redacted {
		t.Errorf("with too many secrets, the text is %q", got)
	}
}

func TestPublicURL(t *testing.T) {
	for address, want := range map[string]string{ //nolint:gosec // These secrets are made up.
		"https://h/mcp":                   "https://h/mcp",
		"https://h/@ann/mcp":              "https://h/@ann/mcp",
		"https://h:1/@ann/a%2Fb?k=SECRET": "https://h:1/@ann/a%2Fb",
		" https://SECRET@h/#SECRET\n":     "https://h/", //nolint:gocritic // The white space is meant.
		"https://ann:SEC/RET@h":           "",
		"h/mcp?k=SECRET":                  "",
	} {
		tool := rawjson.Object{rawjson.Text("type", "mcp"), rawjson.Text("server_url", address)}.Raw()
		if got := publicTool(tool).Get("server_url").Str(); got != want {
			t.Errorf("%q is shown as %q, want %q", address, got, want)
		}
	}
}

func TestNoNestingHidesCredentials(t *testing.T) {
	tool, failure := `{"type":"mcp","authorization":"SECRET"}`, `"SECRET"`
	for range maxToolNesting + 2 {
		tool, failure = `{"type":"namespace","tools":[`+tool+`]}`, `[`+failure+`]`
		item := rawjson.Value(`{"tools":[` + tool + `],"error":` + failure + `}`)
		if got := secretsOf(`"authorization":"SECRET"`).scrubItem(item); strings.Contains(string(got), "SECRET") || !rawjson.Valid(got) {
			t.Errorf("got %s", got)
		}
	}
}

func FuzzScrub(f *testing.F) {
	f.Add(`a\u00e9%2F&amp;`, `\ud83d\ude00\x…`)
	f.Fuzz(func(t *testing.T, before, after string) {
		got := secretsOf(`"authorization":"SECRET-token"`).Scrub(before + " SECRET-token " + after)
		if strings.Contains(got, " SECRET-token ") && utf8.ValidString(before+after) || !utf8.ValidString(got) {
			t.Errorf("got %q", got)
		}
	})
}
