package delta_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestJoinedArguments(t *testing.T) {
	const big, bigger = `{"n":10000000000000000001}`, `{"n":10000000000000000002}`
	checkScripts(t, map[string]script{
		"doubled":                  expect(callA, call0.done(argsA+"\n"+`{"a": 1}`), completed),
		"doubled in deltas only":   expect(callA, call0.added(), call0.delta(argsA), call0.delta(argsA), call0.done(argsA), completed),
		"after {}":                 expect(callA, call0.added(), call0.delta("{}"), call0.delta(argsA), call0.done("{}"+argsA), completed),
		"only {}":                  expect("f({})", call0.done("{}{ }"), completed),
		"several, doubled":         expect(callsAB, call0.done(argsA+argsB+argsA+argsB), completed),
		"with no done":             expect(callsAB, call0.added(), call0.delta(argsA+argsB), "[DONE]"),
		"in the list only":         expect(callsAB, listing(call0.item(argsA+argsB))),
		"before a waiting call":    expect(callsAB+" | f("+argsC+")", call0.added(), call1.done(argsC), call0.done(argsA+argsB), completed),
		"behind an open call":      expect("f("+argsC+") | "+callsAB, call0.added(), call1.done(argsA+argsB), listing(call0.item(argsC), call1.item(argsA+argsB))),
		"listed apart":             expect(callsAB, call0.done(argsA+argsB), listing(call0.item(argsA), call1.item(argsB))),
		"listed with new ids":      expect(callA, call1.done("{}"+argsA), listing(call0.item("{}"+argsA))),
		"replayed":                 expect(callsAB, call0.added(), call0.done(argsA+argsB), call0.added(), call0.done(argsA+argsB), completed),
		"deltas of the next call":  expect(callsAB, call0.added(), call0.delta(argsA+argsB), call0.done(argsA), call1.done(argsB), completed),
		"numbers that look alike":  expect("f("+big+") | f("+bigger+")", call0.done(big+bigger), completed),
		"the second is cut":        expect("failed", call0.added(), call0.delta(argsA+`{"b`), completed),
		"not all are objects":      expect("f("+argsA+"[1])", call0.done(argsA+"[1]"), completed),
		"a custom input is no fit": expect("f["+argsA+argsA+"]", ref("custom f").done(argsA+argsA), completed),
	})
}

func TestEmptyItems(t *testing.T) {
	const nameless ref = "call #2 $x"
	checkScripts(t, map[string]script{
		"a nameless call first":       expect(callA, nameless.added(), call0.done(argsA), nameless.done(), completed),
		"a nameless call last":        expect("msg:Hi", msg0.done("Hi"), nameless.added(), nameless.delta("{}"), completed),
		"a nameless call alone":       expect("failed", nameless.done(), completed),
		"a nameless call with input":  expect("msg:Hi | failed", msg0.done("Hi"), nameless.done(argsA), completed),
		"blanks around a call":        expect(callA, msg0.delta("\n"), call1.done(argsA), ref("msg #2").done(" \n"), completed),
		"blanks before words":         expect("msg:\n\n Hi", msg0.delta("\n"), msg0.delta("\n"), msg0.delta(" Hi"), completed),
		"blanks are the whole answer": expect("think:hm | msg:\n", think0.done("hm"), msg1.done("\n"), completed),
		"a stray part of reasoning":   expect("msg:Hi", msg0.delta("Hi"), ref("think #0 @m0").partDone(""), completed),
		"a blank message is cut":      expect(callA+" | failed", call0.done(argsA), msg1.delta("\n")),
	})
	if got := deltasSoFar(nameless.added(), msg0.delta("Hi")); got != "Hi" {
		t.Errorf("behind a nameless call, the client has had %q", got)
	}
}

func TestThoughtsInMessages(t *testing.T) {
	const tagged, apart = "<think>hm</think>Hi", "think:hm | msg:Hi"
	checkScripts(t, map[string]script{
		"split over deltas":      expect(apart, msg0.added(), msg0.delta("<thi"), msg0.delta("nking>hm</th"), msg0.delta("ink>Hi"), msg0.done("<thinking>hm</think>Hi"), completed),
		"in the text's done":     expect(apart, msg0.textDone(tagged), completed),
		"in the item's done":     expect(apart, msg0.done(tagged), listing(msg1.item(tagged))),
		"prefilled":              expect(apart, msg0.added(tagged), msg0.delta(tagged), msg0.done(tagged), completed),
		"in a JSON body":         expect(apart, `{"output":[`+msg0.item(tagged)+`]}`),
		"behind an open call":    expect(callA+" | "+apart, call0.added(), msg1.added(), msg1.delta(tagged), call0.done(argsA), completed),
		"listed apart":           expect(apart, msg0.done(tagged), listing(think0.item("hm"), msg1.item("Hi"))),
		"mirrored after an item": expect(apart, think0.done("hm"), msg1.delta("<think>\nhm\n</think>Hi"), completed),
		"mirrored in turns":      expect(apart, think0.delta("h"), msg1.delta("<think>h"), think0.delta("m"), msg1.delta("m</think>Hi"), completed),
		"mirrored by an item":    expect(apart, msg0.done(tagged), ref("think #1").done("hm"), completed),
		"mirrored in the list":   expect(apart, listing(think0.item("hm"), msg1.item(tagged))),
		"another thought":        expect("think:so | "+apart, think0.done("so"), msg1.delta(tagged), completed),
		"an empty item after it": expect(apart+" | think:", msg0.done(tagged), ref("think #1").done(), completed),
		"a leftover closing tag": expect("think:hm | msg: Hi", think0.done("hm"), msg1.delta("</think> Hi"), msg1.done("</think> Hi"), completed),
		"closed only":            expect(apart, msg0.done("hm</think>Hi"), completed),
		"closed only, too late":  expect("msg:hm</think>Hi", msg0.delta("hm"), msg0.delta("</think>Hi"), msg0.done("hm</think>Hi"), completed),
		"blank":                  expect("msg:Hi", msg0.delta("<think>\n\n</think>Hi"), completed),
		"cut by a limit":         expect("think:hm< | incomplete max_output_tokens", msg0.delta("<think>hm<"), limited),
		"only a mention":         expect("msg:Use <think>x</think>.", msg0.delta("Use "), msg0.delta("<think>x</think>."), completed),
		"a mention at the start": expect("msg:</think> ends it", msg0.delta("</think> ends it"), completed),
		"half a tag":             expect("msg:<th", msg0.delta("<th"), msg0.done(), completed),
		"in a later part":        expect("msg:<"+tagged, ref("msg .0").delta("<"), ref("msg .1").delta(tagged), completed),
		"a part typed as reasoning": expect(apart,
			listing(`{"type":"message","content":[{"type":"reasoning_text","text":"hm"},{"type":"output_text","text":"Hi"}]}`)),
	})
	if got := deltasSoFar(msg0.added(), msg0.delta("<think>hm")); got != "hm" {
		t.Errorf("of a thought under way, the client has had %q", got)
	}
	_, result := repair(delta.Options{}, msg0.done(tagged), done(1, `{"type":"reasoning","id":"rs","summary":["hm"],"encrypted_content":"SEALED"}`), completed)
	if thought := result.Output[0]; !bytes.Contains(thought.JSON, []byte("SEALED")) || thought.UpstreamID != "rs" {
		t.Errorf("the thought lacks the seal or the id of its mirror: %s", thought)
	}
}

func TestOddlyTypedPartsAndResults(t *testing.T) {
	const asText ref = "msg #0 @r0"
	incomplete := func(item string) string { return `{"status":"INCOMPLETE",` + item[1:] }
	checkScripts(t, map[string]script{
		"a thought's part":          expect("think:hm", think0.added(), asText.partAdded(), think0.delta("hm"), asText.partDone("hm"), completed),
		"a thought's deltas":        expect("think:hm", think0.added(), asText.delta("hm"), think0.done("hm"), completed),
		"a summary's part":          expect("think:hm", deltaOf("reasoning_summary_text", 0, "hm"), asText.partDone("hm"), completed),
		"an index on the done only": expect("msg:onetwo", bareMsg.delta("one"), ref("msg .0").textDone("one"), bareMsg.delta("two"), ref("msg .1").textDone("two"), completed),
		"an incomplete result":      expect("program_output | msg:Hi", done(0, incomplete(ref("program_output $c").item())), msg1.done("Hi"), completed),
		"an incomplete hosted item": expect("x_search | msg:Hi", done(0, incomplete(ref("x_search").item())), msg1.done("Hi"), completed),
		"an incomplete call":        expect("failed", done(0, incomplete(ref("shell_call $c").item())), completed),
		"an incomplete answer":      expect("msg:Hi | incomplete max_output_tokens", done(0, incomplete(msg0.item("Hi"))), completed),
	})
}

func TestDamagedEvents(t *testing.T) {
	const whole, junk = "Do NOT go", `{"type":"resp`
	start := []string{msg0.added(), msg0.delta("Do "), broken(msg0.delta("NOT ")), msg0.delta("go")}
	then := func(events ...string) []string { return slices.Concat(start, events) }
	checkScripts(t, map[string]script{
		"its done makes up":          expect("msg:"+whole, then(msg0.done(whole), completed)...),
		"its text's done makes up":   expect("msg:"+whole, then(msg0.textDone(whole), completed)...),
		"its entry makes up":         expect("msg:"+whole+" | "+callA, then(call1.done(argsA), listing(msg0.item(whole), call1.item(argsA)))...),
		"another's done does not":    expect("failed", then(msg1.done("Hi"), completed)...),
		"another's entry does not":   expect("failed", then(msg1.done("Hi"), listing(msg1.item("Hi")))...),
		"an erased done does not":    expect("failed", then(msg0.done(), completed)...),
		"a shortened done does not":  expect("failed", then(msg0.done("Do"), completed)...),
		"another part does not":      expect("failed", ref("msg #0 .0").delta("Do"), broken(msg0.delta("NOT")), ref("msg #0 .1").textDone("all of the rest"), completed),
		"nor does a limit excuse it": expect("failed", then(limited)...),
		"a call that is still JSON":  expect("failed", call0.added(), call0.delta(`{"a":1`), broken(call0.delta("0")), call0.delta("}"), call0.done("{}"), completed),
		"a call's only delta":        expect("failed", call0.added(), broken(call0.delta(argsA)), call0.done(), completed),
		"a message's only delta":     expect("failed", msg0.added(), broken(msg0.delta("Hi")), msg0.done(), completed),
		"only the call it names":     expect(callsAB, call0.added(), call1.added(), broken(call0.delta(argsA)), call1.delta(argsB), call0.done(argsA), completed),
		"an index that may be cut":   expect("failed", msg0.delta("Do"), `{"type":"response.output_text.delta","output_index":1`, msg1.done("Hi"), completed),
		"a thought":                  expect("think:a b c | msg:Hi", msg0.delta("<think>a "), broken(msg0.delta("b ")), msg0.delta("c</think>Hi"), msg0.done("<think>a b c</think>Hi"), completed),
		"a lost added":               expect(callA, broken(call0.added()), call0.delta(argsA), call0.done(argsA), completed),
		"a lost start":               expect("msg:Hi", junk, msg0.delta("Hi"), msg0.done("Hi"), completed),
		"a lost item":                expect("msg:Hi | failed", broken(call0.done(argsA)), msg1.done("Hi"), completed),
		"a lost item of no index":    expect("msg:Hi | failed", junk, msg1.done("Hi"), completed),
		"a lost item in a message":   expect("msg:Hi | failed", msg0.delta("Hi"), broken(call1.done(argsA)), msg0.done("Hi"), listing(msg0.item("Hi"))),
		"a lost item is listed":      expect("msg:Hi | "+callA, msg0.done("Hi"), broken(call1.done(argsA)), listing(msg0.item("Hi"), call1.item(argsA))),
		"a damaged in_progress":      expect("msg:Hi", `{"type":"response.in_progress","response":{"id`, msg0.done("Hi"), completed),
		"a late delta":               expect("msg:Hi", msg0.done("Hi"), broken(msg0.delta("Hi")), completed),
		"sealed reasoning":           expect("think:", think0.added(), junk, think0.done(), completed),
		"regrouped words":            expect("msg:a | msg:b", msg0.done("a"), msg1.delta("b"), junk, listing(msg0.item("ab"))),
	})
}

func TestEndings(t *testing.T) {
	const cut, filtered = "msg:Hi | incomplete max_output_tokens", "msg:Hi | incomplete content_filter"
	for terminal, want := range map[string]string{
		`{"type":"response.completed","response":{"status":"COMPLETED","finish_reason":"stop","error":null}}`: "msg:Hi",
		`{"type":"response.completed","response":{"status":"in_progress"}}`:                                   "msg:Hi",
		`{"type":"response.completed","response":{"status":"Incomplete"}}`:                                    cut,
		`{"type":"RESPONSE.INCOMPLETE"}`:                                                                      cut,
		`{"type":"response.completed","response":{"incomplete_details":{"reason":"MAX_TOKENS"}}}`:             cut,
		`{"type":"response.completed","response":{"stop_reason":"length"}}`:                                   cut,
		`{"type":"response.completed","finish_reason":"SAFETY"}`:                                              filtered,
		`{"type":"response.incomplete","response":{"incomplete_details":"Sensitive"}}`:                        filtered,
		`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"interrupted"}}}`:           "msg:Hi | incomplete interrupted",
		`{"type":"response.completed","response":{"incomplete_details":{"reason":"network_error"}}}`:          "failed",
		`{"type":"response.done","response":{"status":"Canceled"}}`:                                           "failed",
		`{"object":"response","status":"in_progress"}`:                                                        "failed",
		`{"object":"response","status":"queued"}`:                                                             "failed",
	} {
		expect(want, msg0.delta("Hi"), terminal).check(t)
	}
}

func TestFailuresInTheTerminalEvent(t *testing.T) {
	for terminal, want := range map[string]struct{ code, message string }{
		`{"type":"response.completed","response":{},"error":{"message":"beside"}}`:            {wire.CodeUpstream, "beside"},
		`{"type":"response.completed","response":{"error":{"code":"c","message":"inside"}}}`:  {"c", "inside"},
		`{"type":"response.failed","message":"bare"}`:                                         {wire.CodeUpstream, "bare"},
		`{"status":"FAILED","output":[]}`:                                                     {wire.CodeUpstream, "gave no reason"},
		`{"type":"response.incomplete","response":{"stop_reason":"context_window_exceeded"}}`: {wire.CodeOverflow, "context_window_exceeded"},
	} {
		_, result := repair(delta.Options{}, terminal)
		if result.Code != want.code || !strings.Contains(result.Message, want.message) || result.Err == nil {
			t.Errorf("%s: got %s %q", terminal, result.Code, result.Message)
		}
	}
}

func TestPartFilledInLate(t *testing.T) {
	const empty, filled = `{"type":"message","id":"m","content":["see",{"type":"image"}]}`, `{"type":"message","id":"m","content":["see",{"type":"image","data":"PIXELS"}]}`
	for name, events := range map[string][]string{
		"after another item closed it": {added(0, empty), call1.done(argsA), done(0, filled), completed},
		"in the list":                  {done(0, empty), listing(filled)},
		"and emptied again":            {added(0, filled), done(0, empty), completed},
		"with no done":                 {added(0, filled), call1.done(argsA), completed},
	} {
		turn, result := repair(delta.Options{}, events...)
		testkit.Must(t, turn.Check(false))
		var stored []byte
		for _, item := range result.Output {
			stored = append(stored, item.JSON...)
		}
		if bytes.Count(stored, []byte(`"image"`)) != 1 || !bytes.Contains(stored, []byte("PIXELS")) {
			t.Errorf("%s: stored %s", name, stored)
		}
	}
}

func TestRaiseMayDeclineTheWholeCall(t *testing.T) {
	raise := func(call []byte) []byte {
		if bytes.Contains(call, []byte("1")) {
			return nil
		}
		return []byte(ref("custom raised").item("text"))
	}
	sc := expect(callA+" | raised[text]", call0.done(argsA), call1.done(argsB), completed)
	if got := sc.outcome(t, raise); got != sc.want {
		t.Errorf("got %q, want %q", got, sc.want)
	}
}

func TestRepairsAreNamed(t *testing.T) {
	all := []string{"blank_message", "changed_call", "joined_arguments", "nameless_call", "think_tags"}
	for want, events := range map[string][]string{
		"":                 {call0.added(), call0.done(argsA), msg1.done(""), completed},
		"blank_message":    {msg0.done("\n"), call1.done(argsA), completed},
		"changed_call":     {call0.added(), ref("call #0 g").done(argsA), completed},
		"joined_arguments": {call0.done(argsA + argsA), completed},
		"nameless_call":    {call0.done(argsA), ref("call #1").done(), completed},
		"think_tags":       {msg0.done("<think>hm</think>Hi"), completed},
	} {
		_, result := repair(delta.Options{}, events...)
		got := slices.DeleteFunc(result.Repairs, func(name string) bool { return !slices.Contains(all, name) })
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDeltaAllocatesNothing(t *testing.T) {
	for name, events := range map[string][]string{
		"a message": {msg0.added(), msg0.delta("word ")},
		"a thought": {msg0.delta("<think>"), msg0.delta("word ")},
		"a call":    {call0.added(), call0.delta("word ")},
	} {
		s, next := delta.New(delta.Options{}), []byte(events[1])
		s.Push([]byte(events[0]), next, next)
		if allocations := testing.AllocsPerRun(1000, func() { s.Push(next) }); allocations > 0 {
			t.Errorf("%s: %v allocations for a delta", name, allocations)
		}
	}
}

func TestUntypedSuccessIsIgnored(t *testing.T) {
	expect("msg:Hi", `{"code":"success"}`, msg0.done("Hi"), `{"type":"response.completed","code":"success"}`).check(t)
}
