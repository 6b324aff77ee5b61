package upstream

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// drawHistory returns items in any order that a client can send, the words in them,
// and how many calls they have. Call ids repeat, as they do with some models.
func drawHistory(t *rapid.T) (items, words []string, calls int) {
	var ids []string
	for i := range rapid.IntRange(1, 12).Draw(t, "items") {
		word, id := fmt.Sprintf("<%d>", i), rapid.SampledFrom([]string{"call_0", "call_1", "not legal"}).Draw(t, "id")
		choices := []string{
			testkit.User(word), testkit.Assistant(word), picture(word), `{"role":"developer","content":"` + word + `"}`,
			testkit.Call(id, "f", `{"a":"`+word+`"}`), testkit.User(" "), testkit.Assistant("\n"),
			`{"type":"function_call_output","output":"` + word + `"}`,
			`{"type":"reasoning","content":[{"text":"hm"}],"encrypted_content":"` + seal.Data{Field: seal.ReasoningField}.String() + `"}`,
		}
		for _, id := range ids {
			choices = append(choices, testkit.Output(id, word), testkit.Output(id, ""),
				`{"type":"function_call_output","call_id":"`+id+`","output":[{"type":"input_image","image_url":"data:x"}]}`)
		}
		item := rapid.SampledFrom(choices).Draw(t, "item")
		items = append(items, item)
		if wire.HeaderOf([]byte(item)).IsCall() {
			ids = append(ids, id)
		}
		if strings.Contains(item, word) {
			words = append(words, word)
		}
	}
	return items, words, len(ids)
}

// checkCalls reports a call id that repeats, or a call whose output does not follow it.
func checkCalls(body rawjson.Value, want int) error {
	var outputs []string
	for m := range body.Get("messages").Elements() {
		if m.Get("role").Str() == "tool" {
			outputs = append(outputs, m.Get("tool_call_id").Str())
		}
	}
	calls := callIDsOf(body)
	if !slices.Equal(calls, outputs) || len(slices.Compact(slices.Sorted(slices.Values(calls)))) != want {
		return fmt.Errorf("calls %q and outputs %q, want %d of each", calls, outputs, want)
	}
	return nil
}

// offerRules need a request with tools, and with several images.
var offerRules = []rule{
	{"parameter_names", func(body rawjson.Value) bool { return bytes.Contains(body, []byte(`"$a`)) }, []string{"Property keys should match pattern"}},
	{"ask_for_call", func(body rawjson.Value) bool { return body.Get("tool_choice").Str() == "required" }, []string{"tool_choice is not supported"}},
	{"loose_schemas", func(body rawjson.Value) bool { return bytes.Contains(body, []byte(`"maxLength":`)) }, []string{"maxLength is not permitted"}},
	{"fewer_tools", func(body rawjson.Value) bool { return bytes.Contains(body, []byte("app__spare")) }, []string{"Too many tools: the limit is 1"}},
	{"smaller_limit", func(body rawjson.Value) bool { return body.Get("max_tokens").Count() > 8192 }, []string{"max_tokens must be at most 8192"}},
	{"fewer_images", func(body rawjson.Value) bool { return bytes.Count(body, []byte("data:")) > 2 }, []string{"At most 2 images are allowed"}},
	{"bad_image", func(body rawjson.Value) bool { return bytes.Contains(body, []byte("BAD")) }, []string{"The image is corrupt"}},
}

const offerFields = `{"model":"m","tool_choice":"required","tools":[{"type":"function","name":"f","parameters":{"properties":{"$a":{"maxLength":9}}}},` +
	`{"type":"namespace","name":"app","tools":[{"type":"function","name":"spare"}]}]}`

func TestLosingTheLeastKeepsEveryWordAndThePrefix(t *testing.T) {
	up := testkit.NewUpstream(t)
	testkit.Property(t, 200, func(t *rapid.T) {
		chosen := rapid.Permutation(append(slices.Clone(offerRules), rules[:4]...)).Draw(t, "rules")[:rapid.IntRange(0, 4).Draw(t, "count")]
		enforceAndAnswer(up, 0, testkit.Stream(`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"d","function":{"name":"f","arguments":"{}"}}]}}]}`,
			testkit.Finish("tool_calls")), chosen...)
		items, words, calls := drawHistory(t)
		for i := range items {
			items[i] = strings.ReplaceAll(items[i], `\"a\"`, `\"$a\"`)
		}
		items = append(items, shots("BAD"), testkit.Assistant("seen"), shots("NEWEST"))
		checkTurns(t, up, Options{API: "chat", SetFields: []byte(`{"max_tokens":9000}`)}, asCodex(request(offerFields, items...)), append(words, "NEWEST"), calls)
	})
}

func TestAdaptationLosesNoWordAndKeepsThePrefix(t *testing.T) {
	up := testkit.NewUpstream(t)
	testkit.Property(t, 300, func(t *rapid.T) {
		// Five calls get past four rules, if each refusal is clear.
		chosen := rapid.Permutation(rules).Draw(t, "rules")[:rapid.IntRange(0, 4).Draw(t, "count")]
		enforce(up, 0, chosen...)
		items, words, calls := drawHistory(t)
		checkTurns(t, up, Options{API: "chat"}, request(demandingFields, append(items, testkit.User("last"))...), words, calls)
	})
}

// checkTurns sends a request and two turns after it. The first must keep the history's words and calls, and the others its start.
func checkTurns(t *rapid.T, up *testkit.Upstream, o Options, r Request, words []string, calls int) {
	c, err := New(up.URL, o)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()

	var items []string
	for _, item := range r.Context {
		items = append(items, string(item.JSON))
	}
	first := follow(c, r)
	sent := up.Last().Body
	if err := cmp.Or(first.err, checkCalls(sent, calls)); err != nil {
		t.Fatalf("%v in %s", err, sent)
	}
	for _, word := range words {
		if bytes.Count(sent, []byte(word)) != 1 {
			t.Fatalf("%s is not once in %s", word, sent)
		}
	}
	for i, item := range items {
		if string(r.Context[i].JSON) != item {
			t.Fatalf("%s became %s", item, r.Context[i].JSON)
		}
	}

	// The second turn is spelled from scratch where the first was, and the third from the cache.
	for range 2 {
		r.Context = append(r.Context, request("", testkit.Assistant("answer"), testkit.User("next")).Context...)
		next := follow(c, r)
		if next != (outcome{calls: 1, adapted: first.adapted}) || !bytes.HasPrefix(up.Last().Body, bytes.TrimSuffix(sent, []byte("]}"))) {
			t.Fatalf("%+v sent\n%s\nand %+v sent\n%s", first, sent, next, up.Last().Body)
		}
		sent = up.Last().Body
	}
}
