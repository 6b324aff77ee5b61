package delta_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// encrypted returns an item's event with an encrypted_content in the item.
func encrypted(event, content string) string {
	return strings.Replace(event, `"item":{`, `"item":{"encrypted_content":"`+content+`",`, 1)
}

// opened describes an item's encrypted_content: a seal as its JSON, anything else as it is.
func opened(item rawjson.Value) string {
	if sealed, err := seal.Open(item.Get("encrypted_content")); sealed != nil && err == nil {
		return string(rawjson.Marshal(sealed))
	}
	return item.Get("encrypted_content").Str()
}

func TestCopiesOfReasoning(t *testing.T) {
	const idless ref = "think #0"
	var (
		sealing, copying = delta.Options{SealReasoning: true}, delta.Options{ReasoningAsSummary: true}
		ours             = seal.Data{Field: "reasoning"}.String()
		raw              = []string{think0.added(), think0.delta("h"), think0.delta("m"), think0.done("hm")}
		tagged           = []string{msg0.delta("<think>h"), msg0.delta("m</think>Hi")}
		chat             = []string{encrypted(idless.added(), ours), idless.delta("h"), idless.delta("m"), encrypted(idless.done("hm"), ours)}
		withOwn          = []string{encrypted(think0.added(), "E1"), think0.delta("hm"), encrypted(think0.done("hm"), "E2")}
	)
	summarized := func(summary string) string {
		return strings.Replace(think0.done("hm"), `"item":{`, `"item":{"summary":["`+summary+`"],`, 1)
	}
	for name, c := range map[string]struct {
		options             delta.Options
		events              []string
		added, done, deltas string // the two encrypted_contents, and the summary's deltas
	}{
		"no option":             {delta.Options{}, raw, "", "", ""},
		"no option, tags":       {delta.Options{}, tagged, "", "", ""},
		"raw, sealed":           {sealing, raw, "", `{"text":["hm"]}`, ""},
		"tags, sealed":          {sealing, tagged, "{}", `{"text":["hm"]}`, ""},
		"chat, sealed":          {sealing, chat, `{"field":"reasoning"}`, `{"field":"reasoning","text":["hm"]}`, ""},
		"the upstream's own":    {sealing, withOwn, "E1", "E2", ""},
		"a damaged seal":        {sealing, []string{encrypted(think0.done("hm"), ours[:len(ours)-4])}, ours[:len(ours)-4], ours[:len(ours)-4], ""},
		"no text":               {delta.Options{SealReasoning: true, ReasoningAsSummary: true}, []string{think0.done()}, "", "", ""},
		"raw, copied":           {copying, raw, "", `{"text":["hm"],"summary_is_copy":true}`, "hm"},
		"two parts":             {copying, []string{think0.done("a", "b")}, "", `{"text":["a","b"],"summary_is_copy":true}`, "a|b"},
		"tags, copied":          {copying, tagged, `{"summary_is_copy":true}`, `{"text":["hm"],"summary_is_copy":true}`, "h|m"},
		"chat, copied":          {copying, chat, `{"field":"reasoning","summary_is_copy":true}`, `{"field":"reasoning","text":["hm"],"summary_is_copy":true}`, "h|m"},
		"its own, copied":       {copying, withOwn, "E1", `{"text":["hm"],"summary_is_copy":true,"encrypted":"E2"}`, "hm"},
		"a late summary":        {copying, []string{think0.delta("hm"), summarized("short")}, "", "", "short"},
		"an empty summary":      {copying, []string{summarized("")}, "", `{"text":["hm"],"summary_is_copy":true}`, "hm"},
		"no id and no seal":     {copying, []string{idless.delta("h"), idless.delta("m")}, "", `{"text":["hm"],"summary_is_copy":true}`, "hm"},
		"a corrected thought":   {copying, []string{chat[0], chat[1], idless.done("so")}, `{"field":"reasoning","summary_is_copy":true}`, `{"field":"reasoning","text":["so"],"summary_is_copy":true}`, "h"},
		"from another of us":    {copying, []string{encrypted(think0.added(), ours), think0.delta("hm"), summarized("hm")}, `{"field":"reasoning"}`, `{"field":"reasoning"}`, "hm"},
		"sealed by another too": {sealing, []string{think0.added(), encrypted(summarized("hm"), seal.Data{Text: []string{"hm"}, SummaryIsCopy: true}.String())}, "", `{"text":["hm"],"summary_is_copy":true}`, "hm"},
	} {
		t.Run(name, func(t *testing.T) {
			turn, result := repair(c.options, append(slices.Clone(c.events), completed)...)
			testkit.Must(t, turn.Check(slices.Contains(result.Repairs, "final_text_differs")))
			var deltas []string
			for _, e := range turn {
				if e.Get("type").Str() == "response.reasoning_summary_text.delta" {
					deltas = append(deltas, e.Get("delta").Str())
				}
			}
			got := []string{opened(turn[2].Get("item")), opened(turn.Items()[0]), opened(result.Output[0].JSON), strings.Join(deltas, "|")}
			if want := []string{c.added, c.done, c.done, c.deltas}; !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestEndTurnPassesThrough(t *testing.T) {
	for sent, want := range map[string]string{"true": "true", "false": "false", "null": "", `"no"`: ""} {
		turn, result := repair(delta.Options{}, msg0.done("Hi"), fmt.Sprintf(`{"type":"response.completed","response":{"end_turn":%s}}`, sent))
		told, stored := turn.Last().Get("response", "end_turn"), rawjson.Value(result.Outcome).Get("end_turn")
		if string(told) != want || string(stored) != want || result.Status != wire.Completed {
			t.Errorf("%s: the client got %q and the result has %q", sent, told, stored)
		}
	}
}
