package delta_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func logprobsOf(tokens ...string) wire.Logprobs {
	var entries []rawjson.Value
	for _, token := range tokens {
		entries = append(entries, rawjson.Object{rawjson.Text("token", token)}.Raw())
	}
	return wire.ReadLogprobs(rawjson.Array(entries...))
}

// spellList joins one member of each entry of a list.
func spellList(list rawjson.Value, member string) string {
	var words []string
	for entry := range list.Elements() {
		words = append(words, entry.Get(member).Str())
	}
	return strings.Join(words, ",")
}

// notesOf spells each part of the messages as its text and one of its lists, as in "Hi(H,i)".
func notesOf(turn testkit.Turn, list, member string) string {
	var parts []string
	for item := range turn.Last().Get("response", "output").Elements() {
		if item.Get("type").Str() != wire.Message {
			continue
		}
		for part := range item.Get("content").Elements() {
			parts = append(parts, part.Get("text").Str()+"("+spellList(part.Get(list), member)+")")
		}
	}
	return strings.Join(parts, " ")
}

// messageWith returns a message whose text has a list of notes.
func messageWith(text, list string, entries ...rawjson.Value) string {
	return fmt.Sprintf(`{"type":"message","content":[{"type":"output_text","text":%s,%q:%s}]}`, rawjson.Quote(text), list, rawjson.Array(entries...))
}

func TestOnlyTheAnswerHasLogprobs(t *testing.T) {
	tagged := saying("<think>a</think>Hi", "<think>", "a", "</think>", "Hi")
	for name, c := range map[string]struct {
		write move
		want  string
	}{
		"with no thought, all stay":  {inTurn(sealed, saying("Hi", "<s>", "Hi")), "Hi(<s>,Hi)"},
		"after tags":                 {tagged, "Hi(Hi)"},
		"after tags, with a sealer":  {inTurn(sealed, tagged), "Hi(Hi)"},
		"after a thought in a field": {inTurn(sealed, thinking("a"), saying("Hi", "a", "Hi")), "Hi(Hi)"},
		"after empty tags":           {inTurn(sealed, saying("<think></think>Hi", "<think>", "</think>", "Hi")), "Hi(Hi)"},
		"later words keep theirs":    {inTurn(sealed, tagged, saying("!", "!")), "Hi!(Hi,!)"},
		"a first word that waited":   {inTurn(sealed, saying("<think>a</think>", "a"), saying("<", "<"), saying("3", "3")), "<3(<,3)"},
		"without text":               {inTurn(saying("Hi", "Hi"), saying("", "</s>")), "Hi(Hi,</s>)"},
		"before there is a message":  {inTurn(saying("", "<s>"), saying("Hi", "Hi")), "Hi(Hi)"},
		"only in the first part":     {inTurn(saying("a", "a"), makesCall, saying("b", "b")), "a(a,b) b()"},
	} {
		if got := notesOf(turnOf(c.write), "logprobs", "token"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestLogprobsOfAWholeItem(t *testing.T) {
	for name, c := range map[string]struct {
		events         []string
		want, inDeltas string
	}{
		"a delta that we make has them": {[]string{done(0, messageWith("Hi", "logprobs", logprobsOf("<s>", "Hi")...))}, "Hi(<s>,Hi)", "<s>,Hi"},
		"a thought's are left out":      {[]string{done(0, messageWith("<think>a</think>Hi", "logprobs", logprobsOf("<think>a</think>", "Hi")...))}, "Hi(Hi)", "Hi"},
	} {
		turn, _ := repair(delta.Options{}, append(c.events, completed)...)
		var inDeltas strings.Builder
		for _, event := range turn {
			if event.Get("type").Str() == "response.output_text.delta" {
				inDeltas.WriteString(spellList(event.Get("logprobs"), "token"))
			}
		}
		if got := notesOf(turn, "logprobs", "token"); got != c.want || inDeltas.String() != c.inDeltas {
			t.Errorf("%s: got %q, and %q in the deltas", name, got, inDeltas.String())
		}
	}
}

func TestLogprobsOfADoneEventCountOnlyIfTheyAreMore(t *testing.T) {
	event := func(verb, member string, tokens ...string) string {
		return fmt.Sprintf(`{"type":"response.output_text.%s","output_index":0,%q:"Hi","logprobs":%s}`, verb, member, rawjson.Array(logprobsOf(tokens...)...))
	}
	for want, whole := range map[string][]string{"Hi(H,i)": {"H", "i"}, "Hi(streamed)": {"whole"}} {
		turn, _ := repair(delta.Options{}, event("delta", "delta", "streamed"), event("done", "text", whole...), completed)
		if got := notesOf(turn, "logprobs", "token"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheFullerListOfAnnotationsHolds(t *testing.T) {
	says := deltaOf("output_text", 0, "Hi")
	streams := func(url string) string {
		return fmt.Sprintf(`{"type":"response.output_text.annotation.added","annotation":%s}`, citationOf(url))
	}
	claims := done(0, messageWith("Hi", "annotations", citationOf("whole")))
	for want, events := range map[string][]string{
		"Hi(u,v)":   {says, streams("u"), streams("v"), claims},
		"Hi(whole)": {says, streams("u"), claims},
		"Hi(late)":  {done(0, testkit.Assistant("Hi")), done(1, testkit.Call("c", "f", argsA)), streams("late")},
	} {
		turn, _ := repair(delta.Options{}, append(events, completed)...)
		if got := notesOf(turn, "annotations", "url"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
