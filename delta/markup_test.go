package delta_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	kinds "github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	hermesCall = "<tool_call>\n" + `{"name":"run","arguments":{"cmd":"ls"}}` + "\n</tool_call>"
	dsmlInvoke = `<｜DSML｜invoke name="run">` + "\n" + `<｜DSML｜parameter name="cmd" string="true">1</｜DSML｜parameter>` +
		`<｜DSML｜parameter name="n" string="false">2</｜DSML｜parameter>` + "\n</｜DSML｜invoke>\n"
	qwenFunction = "<function=run>\n<parameter=cmd>\n 1\n\n</parameter>\n<parameter=n>\n2\n</parameter>\n</function>"
	harmonyCall  = `<|start|>assistant<|channel|>commentary to=functions.run <|constrain|>json<|message|>{"cmd":"ls"}`
	glmCall      = "<tool_call>run\n<arg_key>cmd</arg_key>\n<arg_value>1</arg_value><arg_key>n</arg_key><arg_value>2</arg_value>\n</tool_call>"
	minimaxCall  = `<minimax:tool_call><invoke name="run"><parameter name="n">2</parameter></invoke><invoke name="look"></invoke></minimax:tool_call>`
	kimiCall     = `<|tool_calls_section_begin|><|tool_call_begin|>functions.run:0<|tool_call_argument_begin|>{"cmd":"ls"}<|tool_call_end|><|tool_calls_section_end|>`
	deepSeekCall = `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>run<｜tool▁sep｜>{"cmd":"ls"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`
	llamaCall    = `<function=run>{"cmd":"ls"}</function>`
	runsLs       = `run{"cmd":"ls"}`
)

func menu(choice string) *tools.Menu {
	const list = `[{"type":"function","name":"run","parameters":{"type":"object","properties":{"cmd":{"type":"string"},"n":{"type":"integer"}}}},` +
		`{"type":"function","name":"look"},{"type":"custom","name":"patch"},{"type":"local_shell"}]`
	return &tools.Menu{Gather: func() *tools.Set { return tools.SetOf(rawjson.Value(list)) }, Choice: rawjson.Value(choice)}
}

// played writes one step, checks the guarantee, and spells the items: a text as it is, a thought in brackets,
// and a call as its name and input.
func played(t rapid.TB, offered *tools.Menu, write func(*delta.Step)) (string, kinds.Set) {
	t.Helper()
	w := delta.NewWriter(delta.Options{})
	step := w.Step(delta.StepOptions{Tools: offered})
	write(step)
	result := step.Result()
	w.End(result.Outcome)
	var turn testkit.Turn
	turn.Add(w.Terminal(time.Time{})...)
	if err := turn.Check(result.Repairs&kinds.FinalTextDiffers != 0); err != nil || result.Failure != nil {
		t.Fatalf("%v, %v in %s", err, result.Failure, turn)
	}
	var words []string
	for _, item := range turn.Items() {
		text := testkit.TextOf(item.Get("content")) + item.Get("name").Str() + item.Get("arguments").Str() + item.Get("input").Str()
		if item.Get("type").Str() == wire.Reasoning {
			text = "[" + text + "]"
		}
		words = append(words, cmp.Or(text, item.Get("type").Str()))
	}
	return strings.Join(words, "¦"), result.Repairs
}

type plainSeal struct{}

func (plainSeal) Opening() string { return "" }
func (plainSeal) Closing() string { return "" }
func (plainSeal) Tagged()         {}

func inPieces(text string, size int) func(*delta.Step) {
	return func(step *delta.Step) {
		step.SealWith(plainSeal{})
		for piece := range slices.Chunk([]rune(text), size) {
			step.Say([]byte(string(piece)), nil)
		}
		step.Finish(stopped)
	}
}

func asEvents(events []string) func(*delta.Step) {
	return func(step *delta.Step) {
		repairer := delta.NewRepairer(step)
		for _, event := range events {
			repairer.Push([]byte(event))
		}
		repairer.End()
	}
}

// writtenAnswers has what each answer becomes, or "" if it stays as it is.
var writtenAnswers = map[string]string{
	hermesCall: runsLs,
	"\n" + hermesCall + "\r\n" + hermesCall + "\n":                            runsLs + "¦" + runsLs,
	"If a<b, `x`:" + hermesCall:                                               "If a<b, `x`:¦" + runsLs,
	"```\na\n```\n" + hermesCall:                                              "```\na\n```\n¦" + runsLs,
	"> a ` b\n\n" + hermesCall:                                                "> a ` b\n\n¦" + runsLs,
	hermesCall + " or " + hermesCall:                                          hermesCall + " or ¦" + runsLs,
	"<think>a</think>" + hermesCall:                                           "[a]¦" + runsLs,
	`<tool_call>{"name":"look"}</tool_call>`:                                  "look{}",
	`<tool_call>{"name":"look","parameters":"{\"a\":1}"}</tool_call>`:         `look{"a":1}`,
	`<tool_call>{"name":"look","arguments":{"a":"</tool_call>"}}</tool_call>`: `look{"a":"</tool_call>"}`,
	"<｜DSML｜tool_calls>\n" + dsmlInvoke + dsmlInvoke + "</｜DSML｜tool_calls>":  `run{"cmd":"1","n":2}¦run{"cmd":"1","n":2}`,
	strings.ReplaceAll(dsmlInvoke, "｜", "|"):                                  `run{"cmd":"1","n":2}`,
	"<tool_call>\n" + qwenFunction + "\n</tool_call>":                         `run{"cmd":" 1\n","n":2}`,
	"Now:\n" + qwenFunction:                                                   "Now:\n¦" + `run{"cmd":" 1\n","n":2}`,
	harmonyCall + "<|call|>":                                                  runsLs,
	"<|channel|>analysis<|message|>a<|end|>" + harmonyCall:                    "[a]¦" + runsLs,
	"<|channel|>commentary<|message|>a<|end|>" + harmonyCall:                  "a¦" + runsLs,
	"<|channel|>final<|message|>a<|return|>":                                  "a",

	"<|start|>assistant to=functions.look<|channel|>commentary json<|message|>{}":    "look{}",
	"<|channel|>commentary<|message|>a<|end|><|channel|>analysis<|message|>b<|end|>": "a¦[b]",

	glmCall:      `run{"cmd":"1","n":2}`,
	minimaxCall:  `run{"n":2}¦look{}`,
	kimiCall:     runsLs,
	deepSeekCall: runsLs,
	llamaCall:    runsLs,

	"```\n" + kimiCall:                                      "",
	glmCall + " is the form.":                               "",
	"<function_calls></function_calls>":                     "",
	hermesCall + " is the form.":                            "",
	"```\n" + hermesCall + "\n```":                          "",
	"```xml\n\n" + hermesCall:                               "",
	"~~~\n```\n" + hermesCall:                               "",
	"````\n```\n" + hermesCall:                              "",
	"```\n``` a\n" + hermesCall:                             "",
	"```\n    ```\n" + hermesCall:                           "",
	"a `\n```\n\n" + hermesCall:                             "",
	"Write `" + hermesCall:                                  "",
	"``a`" + hermesCall:                                     "",
	"> a\n" + hermesCall:                                    "",
	"So:\n\n    " + hermesCall:                              "",
	"So:\n\n\t" + hermesCall:                                "",
	hermesCall + "<tool_call>{":                             "",
	hermesCall[:len(hermesCall)-1]:                          "",
	"<tool_call>" + qwenFunction + "x":                      "",
	"<｜DSML｜tool_calls>" + dsmlInvoke:                       "",
	"<function=look><parameter=a>" + hermesCall:             "",
	`<tool_call>{"name":"look","args":{"a":1}}</tool_call>`: "",
	hermesCall + `<tool_call>{"name":"other"}</tool_call>`:  "",
	"a <": "",
}

func TestAnswerThatEndsInMarkupMakesItsCalls(t *testing.T) {
	for text, want := range writtenAnswers {
		want = cmp.Or(want, text)
		whole, events := testkit.WithoutDeltas(testkit.Assistant(text)), testkit.Events(testkit.Assistant(text))
		for name, write := range map[string]func(*delta.Step){
			"by letters": inPieces(text, 1), "by fives": inPieces(text, 5), "events": asEvents(events),
			"whole item": asEvents(whole), "no terminal": asEvents(whole[:len(whole)-1]), "only terminal": asEvents(events[len(events)-1:]),
		} {
			if want == "a¦[b]" && !strings.HasPrefix(name, "by") {
				continue // Within one piece, a thought goes first.
			}
			got, repairs := played(t, menu(""), write)
			if hasCall := want != text && strings.HasSuffix(want, "}"); got != want || hasCall != (repairs&kinds.CallAsText != 0) {
				t.Errorf("%q, %s: got %q with %v, want %q", text, name, got, repairs.Names(), want)
			}
		}
	}
}

func TestOnlyToolsThatMayBeCalledAreCalled(t *testing.T) {
	for choice, want := range map[string]string{
		`"none"`: hermesCall, `"required"`: runsLs, `{"type":"function","name":"look"}`: hermesCall, `{"type":"function","name":"run"}`: runsLs,
		`{"type":"allowed_tools","mode":"auto","tools":[{"type":"function","name":"look"}]}`: hermesCall,
	} {
		if got, _ := played(t, menu(choice), inPieces(hermesCall, 3)); got != want {
			t.Errorf("%s: got %q", choice, got)
		}
	}
	if got, _ := played(t, nil, inPieces(hermesCall, 3)); got != hermesCall {
		t.Errorf("with no menu: got %q", got)
	}
}

func TestWrittenCallOfANativeUpstreamHasItsToolsType(t *testing.T) {
	native := menu("")
	native.Native = true
	const text = `<function=patch><parameter=input>1</parameter></function><tool_call>{"name":"local_shell","arguments":{"command":["ls"]}}</tool_call>`
	if got, _ := played(t, native, inPieces(text, 3)); got != "patch1¦local_shell_call" {
		t.Errorf("got %q", got)
	}
}

func TestMarkupBesideOtherItems(t *testing.T) {
	markup, call := testkit.Assistant("So "+hermesCall), testkit.Call
	for want, items := range map[string][]string{
		`So ¦run{"cmd": "ls"}`:                 {markup, call("a", "run", `{"cmd": "ls"}`)},
		"functions." + runsLs:                  {call("a", "functions.run", `{"cmd":"ls"}`), testkit.Assistant(hermesCall)},
		"So ¦look{}¦" + runsLs:                 {markup, call("a", "look", `{}`)},
		"So " + hermesCall + `¦run{"cmd":"l"}`: {markup, call("a", "run", `{"cmd":"l"}`)},
		"So " + hermesCall + "¦it goes":        {markup, testkit.Assistant("it goes")},
		hermesCall + "¦it goes":                {testkit.Assistant(hermesCall), testkit.Assistant("it goes")},
		"```\n¦" + hermesCall:                  {testkit.Assistant("```\n"), testkit.Assistant(hermesCall)},
	} {
		if got, _ := played(t, menu(""), asEvents(testkit.Events(items...))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMarkupInAnIrregularStream(t *testing.T) {
	says := func(index int, text string) string { return deltaOf("output_text", index, text) }
	message := func(text string) string { return `{"id":"m",` + testkit.Assistant(text)[1:] }
	const end = `{"type":"response.completed","response":{}}`
	start, thought := added(0, message("")), deltaOf("reasoning_text", 1, "hm")
	inPart := func(part int, text string) string {
		return fmt.Sprintf(`{"content_index":%d,%s`, part, says(0, text)[1:])
	}
	for name, c := range map[string]struct {
		events []string
		want   string
	}{
		"replayed":       {[]string{start, says(0, "So"+hermesCall), done(0, message("So"+hermesCall)), start, says(0, "So"+hermesCall), done(0, message("So"+hermesCall))}, "So¦" + runsLs},
		"interrupted":    {[]string{start, says(0, "So"), thought, says(0, hermesCall)}, "So¦[hm]¦" + runsLs},
		"a later part":   {[]string{start, inPart(0, hermesCall), inPart(1, " is it")}, hermesCall + " is it"},
		"contradicted":   {[]string{start, says(0, "So"+hermesCall), done(0, message("No"))}, "No"},
		"rewritten":      {[]string{start, says(0, "So<function=x>"), done(0, message("So"+hermesCall))}, "So¦" + runsLs},
		"deltas stopped": {[]string{start, says(0, "So<tool_"), done(0, message("So"+hermesCall))}, "So¦" + runsLs},
	} {
		if got, _ := played(t, menu(""), asEvents(append(c.events, end))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestMarkupOfAnAnswerThatStopsShortIsText(t *testing.T) {
	got, _ := played(t, menu(""), func(step *delta.Step) {
		step.Say([]byte(hermesCall), nil)
		step.Finish(delta.Ending{Reason: "length"})
	})
	if got != hermesCall {
		t.Errorf("got %q", got)
	}
	w := delta.NewWriter(delta.Options{})
	step := w.Step(delta.StepOptions{Tools: menu("")})
	step.Say([]byte("So "+hermesCall), nil)
	step.Cut()
	w.Add(notice("after"))
	if got := finish(t, w, whole); got != "So "+hermesCall+"|after" {
		t.Errorf("after a cut: got %q", got)
	}
}

func TestOnlyWhatMayBeCallsWaits(t *testing.T) {
	long := "<function=run><parameter=cmd>" + strings.Repeat("x", 256<<10)
	for _, c := range []struct{ choice, text, waits string }{
		{text: "a <tool", waits: "<tool"}, {text: "a " + hermesCall + "\n", waits: hermesCall + "\n"},
		{text: "a <tool_call> ru", waits: "<tool_call> ru"}, // GLM writes the name right after the tag.
		{text: "a <b"}, {text: "a <tool_call> is a tag"}, {text: "a `<tool"}, {text: hermesCall + "\nb"}, {text: long},
		{text: "a <tool", choice: `"none"`},
	} {
		w := delta.NewWriter(delta.Options{})
		w.Step(delta.StepOptions{Tools: menu(c.choice)}).Say([]byte(c.text), nil)
		sent := ""
		for _, event := range w.Flush() {
			sent += rawjson.Value(event).Get("delta").Str() //nolint:modernize // The texts are short.
		}
		if sent+c.waits != c.text {
			t.Errorf("of %.80q, the client has %.80q", c.text, sent)
		}
	}
}

func TestRepairsOfSlipsHaveNames(t *testing.T) {
	const marked, channels = "run<|channel|>commentary", "<|channel|>analysis<|message|>a<|end|><|channel|>final<|message|>b"
	const ofSlips = kinds.MarkedName | kinds.HarmonyChannels | kinds.ThinkTags | kinds.SpacedThinkTag | kinds.ChangedCall
	for _, c := range []struct {
		write   func(*delta.Step)
		want    string
		repairs kinds.Set
	}{
		{func(s *delta.Step) { s.OpenCall("a", marked); s.Finish(stopped) }, "run{}", kinds.MarkedName},
		{asEvents(testkit.Events(testkit.Call("a", marked, `{"cmd":"ls"}`))), runsLs, kinds.MarkedName},
		{inPieces(channels, 2), "[a]¦b", kinds.HarmonyChannels},
		{asEvents(testkit.WithoutDeltas(testkit.Assistant(channels))), "[a]¦b", kinds.HarmonyChannels},
		{inPieces("<think>a</ think>b", 2), "[a]¦b", kinds.ThinkTags | kinds.SpacedThinkTag},
	} {
		if got, repairs := played(t, nil, c.write); got != c.want || repairs&ofSlips != c.repairs {
			t.Errorf("got %q with %v, want %q with %v", got, repairs.Names(), c.want, c.repairs.Names())
		}
	}
}

func TestIsOnlyCalls(t *testing.T) {
	for text, want := range map[string]bool{"\n" + hermesCall: true, dsmlInvoke: true, "We ran " + hermesCall: false, hermesCall + " ran": false, "": false} {
		if delta.IsOnlyCalls(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

// checkAnyChunking starts with a word, since a thought that has no opening tag is known only within one piece.
func checkAnyChunking(t rapid.TB, text string, size int) {
	write := func(size int) func(*delta.Step) {
		return func(step *delta.Step) {
			step.Say([]byte("So"), nil)
			inPieces(text, size)(step)
		}
	}
	want, _ := played(t, menu(""), write(len(text)+1))
	if got, _ := played(t, menu(""), write(size)); got != want {
		t.Fatalf("%q in pieces of %d: %q, whole: %q", text, size, got, want)
	}
	if !strings.Contains(want, "¦") && want != "So"+text {
		t.Fatalf("%q made no call, and became %q", text, want)
	}
}

func TestPropertyAnyChunkingMakesTheSameCalls(t *testing.T) {
	pieces := []string{hermesCall, dsmlInvoke, qwenFunction, harmonyCall, glmCall, minimaxCall, kimiCall, deepSeekCall, llamaCall,
		"<tool_call>", "</tool_call>", "<|call|>", "<", "`", "```", "\n", "  ", "> ", "a"}
	testkit.Property(t, 1000, func(t *rapid.T) {
		text := ""
		for _, piece := range rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6).Draw(t, "pieces") {
			if letters := []rune(piece); rapid.IntRange(0, 4).Draw(t, "whole") == 4 {
				piece = string(letters[:rapid.IntRange(0, len(letters)).Draw(t, "cut")])
			}
			text += piece //nolint:modernize // The texts are short.
		}
		checkAnyChunking(t, text, rapid.IntRange(1, 20).Draw(t, "size"))
	})
}

func FuzzMarkup(f *testing.F) {
	for text := range writtenAnswers {
		f.Add(text, uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) { checkAnyChunking(t, string([]rune(text)), int(size)+1) })
}

func BenchmarkOrdinaryDelta(b *testing.B) {
	for name, offered := range map[string]*tools.Menu{"no tools": nil, "tools": menu("")} {
		b.Run(name, func(b *testing.B) {
			w, word := delta.NewWriter(delta.Options{}), []byte("word ")
			step := w.Step(delta.StepOptions{Tools: offered})
			b.ReportAllocs()
			for b.Loop() {
				step.Say(word, nil)
				w.Flush()
			}
		})
	}
}
