package delta_test

import (
	"strings"
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestMarkupIsReadUpToItsBounds(t *testing.T) {
	const padded = `<function=f><parameter=a></parameter></function>`
	for name, c := range map[string]struct {
		before, repeated, after string
		most                    int
	}{
		"white space":     {"<function=f>", " ", "</function>", 256},
		"a name":          {"<function=", "f", "></function>", 256},
		"Qwen parameters": {"<function=f>", "<parameter=a>1</parameter>", "</function>", 128},
		"DSML parameters": {`<|DSML|invoke name="f">`, `<|DSML|parameter name="a">1</|DSML|parameter>`, "</|DSML|invoke>", 128},
		"DSML calls":      {"<｜DSML｜function_calls>", dsmlInvoke, "</｜DSML｜function_calls>", 128},
		"the whole":       {"<function=f><parameter=a>", "x", "</parameter></function>", 256<<10 - len(padded)},
	} {
		for count, want := range map[int]bool{c.most: true, c.most + 1: false} {
			if got := delta.IsOnlyCalls(c.before + strings.Repeat(c.repeated, count) + c.after); got != want {
				t.Errorf("%s, %d times: got %v", name, count, got)
			}
		}
	}
}

func TestMarkupThatNamesNoCallIsText(t *testing.T) {
	for _, text := range []string{
		"<function=></function>",
		hermesCall + "<|DSML|tool_calls></|DSML|tool_calls>",
		"<｜DSML｜examples>" + dsmlInvoke + "</｜DSML｜examples>",
	} {
		if delta.IsOnlyCalls(text) {
			t.Errorf("%q was taken for calls", text)
		}
	}
}

func TestOnlyOpenCodeQuotesACall(t *testing.T) {
	for before, isQuoted := range map[string]bool{
		"It takes ~5 s.\n": false,
		"~ is home.\n":     false,
		"```a``` so:":      false,
		"So ~~~ a ``` ":    true,
		"So ~~~ a ~~~ ":    true,
	} {
		want := before + "¦" + runsLs
		if isQuoted {
			want = before + hermesCall
		}
		if got, _ := played(t, menu(""), inPieces(before+hermesCall, 3)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMarkupIsSentOnceItCannotBeACall(t *testing.T) {
	const start = "<function=run><parameter=a>1"
	for want, write := range map[string]move{
		start + "</parameter> or so": inTurn(saying(start), saying("</param"), saying("eter> or so")),
		start:                        inTurn(saying(start), endsText),
	} {
		if got := shownSoFar(delta.StepOptions{Tools: menu("")}, write); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAWrittenCallBesideThingsThatAreNotTheSameCall(t *testing.T) {
	const writtenShell = `<tool_call>{"name":"local_shell","arguments":{"command":["ls"]}}</tool_call>`
	native := menu("")
	native.Native = true
	for name, c := range map[string]struct {
		events []string
		want   string
	}{
		"an empty part":          {[]string{ref("msg #0 .0").delta(hermesCall), ref("msg #0 .1").partAdded()}, runsLs},
		"a thought":              {[]string{ref("think #0").done("hm"), ref("msg #1").done(writtenShell)}, "[hm]¦local_shell_call"},
		"a call of another type": {[]string{done(0, `{"type":"computer_call","call_id":"c"}`), ref("msg #1").done(writtenShell)}, "computer_call¦local_shell_call"},
		"a function call":        {[]string{done(0, testkit.Call("c", "run", argsA)), ref("msg #1").done(writtenShell)}, "run" + argsA + "¦local_shell_call"},
	} {
		if got, _ := played(t, native, asEvents(append(c.events, completed))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAMarkerIsCutOnlyFromTheEndOfAName(t *testing.T) {
	for name, want := range map[string]string{"f<|channel|>json": "f{}", "<|f": "<|f{}"} {
		if got, _ := played(t, nil, func(s *delta.Step) { s.OpenCall("c", name); stops(s) }); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
