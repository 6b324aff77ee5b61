package chat

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// translate returns what a client gets for these chunks.
func translate[T ~string | ~[]byte](chunks ...T) (turn testkit.Turn, result delta.Result) {
	w := delta.NewWriter(delta.Options{MaxOutput: 1 << 20})
	step := w.Step(delta.StepOptions{})
	t := newTranslator(step, false)
	for _, data := range chunks {
		if !step.Done() {
			testkit.Lend(data, func(data []byte) { t.Translate(bytes.TrimSpace(data)) })
		}
	}
	if !step.Done() {
		t.End()
	}
	w.End(step.Result().Outcome)
	result = w.Result(time.Time{})
	turn.Add(w.Terminal(time.Time{})...)
	return turn, result
}

func cutUp(t *rapid.T, text string) (pieces []string) {
	for runes := []rune(text); len(runes) > 0; {
		n := rapid.IntRange(1, len(runes)).Draw(t, "cut")
		pieces, runes = append(pieces, string(runes[:n])), runes[n:]
	}
	return pieces
}

func drawCall(t *rapid.T, n int, habit, arguments string) (chunks []string) {
	sent := 0
	for i, piece := range cutUp(t, arguments) {
		if sent += len(piece); habit == "cumulative" {
			piece = arguments[:sent]
		}
		index, id, name := rawjson.Int(n), rawjson.Quote(fmt.Sprint("call", n)), rawjson.Quote("f")
		switch habit {
		case "no index":
			index = nil
		case "index zero":
			index = rawjson.Int(0)
		case "no id":
			id = nil
		case "shared id":
			id = rawjson.Quote("call")
		}
		if i > 0 && habit == "blank id" {
			id, name = rawjson.Quote(""), rawjson.Quote("")
		} else if i > 0 && habit != "repeated id" {
			id, name = nil, nil
		}
		function := rawjson.Object{rawjson.Field("name", name), rawjson.Text("arguments", piece)}.Raw()
		chunks = append(chunks, testkit.Chunk(`{"tool_calls":[%s]}`, rawjson.Object{rawjson.Field("index", index), rawjson.Field("id", id), rawjson.Field("function", function)}.Raw()))
	}
	return chunks
}

func TestAnyCuttingGivesTheSameAnswer(t *testing.T) {
	texts := rapid.SampledFrom([]string{"", "a < b", "<thin ice", "日本 </think", " ll -l {} "})
	testkit.Property(t, 2000, func(t *rapid.T) {
		want := testkit.Content{Reasoning: texts.Draw(t, "reasoning"), Text: "so" + texts.Draw(t, "text")}
		var chunks []string
		content := want.Text
		if field := rapid.SampledFrom([]string{"reasoning", "reasoning_content", "tags"}).Draw(t, "field"); field == "tags" {
			content = "<think>" + want.Reasoning + "</think>" + content
		} else {
			for _, piece := range cutUp(t, want.Reasoning) {
				chunks = append(chunks, testkit.Chunk(`{%q:%s,"content":""}`, field, rawjson.Quote(piece)))
			}
		}
		for _, piece := range cutUp(t, content) {
			chunks = append(chunks, testkit.Chunk(`{"content":%s,"tool_calls":[]}`, rawjson.Quote(piece)))
		}
		habit := rapid.SampledFrom([]string{"regular", "no index", "index zero", "no id", "shared id", "blank id", "repeated id", "cumulative"}).Draw(t, "habit")
		for n := range rapid.IntRange(0, 3).Draw(t, "calls") {
			arguments := `{"a":{"b":` + string(rawjson.Quote(texts.Draw(t, "value"))) + `}}`
			chunks, want.Calls = append(chunks, drawCall(t, n, habit, arguments)...), append(want.Calls, "f "+arguments)
		}
		slices.Sort(want.Calls)

		turn, result := translate(append(chunks, testkit.Finish("stop"))...)
		if err := turn.Check(habit == "cumulative"); err != nil || result.Status != wire.Completed || !turn.Content().Equal(want) {
			t.Fatalf("%s\n%s %v\n got %q\nwant %q", strings.Join(chunks, "\n"), result.Status, err, turn.Content(), want)
		}
	})
}

func TestRegularStreamNeedsNoRepair(t *testing.T) {
	_, result := translate(testkit.Chunk(`{"reasoning_content":"a"}`), testkit.Chunk(`{"content":"b"}`),
		testkit.Chunk(`{"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{}"}}]}`), testkit.Finish("tool_calls"), "[DONE]")
	if result.Status != wire.Completed || len(result.Repairs) > 0 {
		t.Errorf("%s with %v", result.Status, result.Repairs)
	}
}

func TestReasoningDetailsAreJoinedAndSealed(t *testing.T) {
	turn, _ := translate(
		testkit.Chunk(`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"one"}]}`),
		testkit.Chunk(`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":" two","signature":"SIG"}]}`),
		testkit.Chunk(`{"content":"hi"}`),
		testkit.Chunk(`{"reasoning_details":[{"type":"reasoning.encrypted","data":"LATE"}]}`), testkit.Finish("stop"))
	var details []string
	for _, item := range turn.Items() {
		if seal, _ := seal.Open(item.Get("encrypted_content")); seal != nil {
			details = append(details, string(seal.Details))
		}
	}
	want := []string{`[{"type":"reasoning.text","index":0,"text":"one two","signature":"SIG"}]`, `[{"type":"reasoning.encrypted","data":"LATE"}]`}
	if !slices.Equal(details, want) || turn.Content().Reasoning != "one two" {
		t.Errorf("details %s, reasoning %q", details, turn.Content().Reasoning)
	}
}

func TestCutStreamsFail(t *testing.T) {
	halfCall := testkit.Chunk(`{"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{\"a\":"}}]}`)
	for _, chunks := range [][]string{
		{"[DONE]"}, {halfCall, "[DONE]"},
		{testkit.Chunk(`{"content":"a"}`), `{"choices":[{"del`, testkit.Finish("stop")},
		{testkit.Finish("stop"), testkit.Chunk(`{"content":"it went on"}`)},
		{testkit.Chunk(`{"content":"a"}`), `{"error":{"message":"gone"},"choices":[{"finish_reason":"stop"}]}`},
	} {
		if turn, result := translate(chunks...); result.Status != wire.Failed || len(turn.Content().Calls) > 0 {
			t.Errorf("%s: %s", chunks, turn)
		}
	}
}

func FuzzTranslator(f *testing.F) {
	for _, c := range testkit.Cases(f) {
		if c.API == "chat" {
			f.Add([]byte(strings.ReplaceAll(c.Body, "data: ", "")))
		}
	}
	f.Fuzz(func(t *testing.T, lines []byte) {
		turn, result := translate(bytes.Split(lines, []byte("\n"))...)
		testkit.Must(t, turn.Check(slices.Contains(result.Repairs, "final_text_differs")))
	})
}

func TestAThoughtThatComesBothWaysIsShownOnce(t *testing.T) {
	field := func(text string) string { return testkit.Chunk(`{"reasoning_content":%q}`, text) }
	content := func(text string) string { return testkit.Chunk(`{"content":%q}`, text) }
	for _, chunks := range [][]string{
		{field("one two"), content("<think>one two</think>hi")},
		{content("<think>one"), field("one two"), content(" two</think>"), content("hi")},
		{field("one"), content("<think>one two"), field(" two"), content("</think>hi")},
	} {
		turn, _ := translate(append(chunks, testkit.Finish("stop"))...)
		if got := turn.Content(); got.Reasoning != "one two" || got.Text != "hi" || len(turn.Items()) != 2 {
			t.Errorf("%s: got %s", chunks, turn.Items())
		}
	}
}

func TestAChunkOfTextAllocatesNothing(t *testing.T) {
	w := delta.NewWriter(delta.Options{})
	translator, chunk := newTranslator(w.Step(delta.StepOptions{}), false), []byte(testkit.Chunk(`{"content":"word "}`))
	if n := testing.AllocsPerRun(1000, func() { translator.Translate(chunk); w.Flush() }); n > 0 {
		t.Errorf("%v allocations for a chunk", n)
	}
}

func BenchmarkChunk(b *testing.B) {
	w := delta.NewWriter(delta.Options{})
	translator, chunk := newTranslator(w.Step(delta.StepOptions{}), false), []byte(testkit.Chunk(`{"content":"word "}`))
	for b.Loop() {
		translator.Translate(chunk)
		w.Flush()
	}
}
