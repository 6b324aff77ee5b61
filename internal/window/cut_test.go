package window

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// A history is a context, with what a test needs to know of each item apart from the code under test.
type history struct {
	items []wire.Item
	kinds []string
	calls map[int]int // the position of each result's call
}

var itemForms = map[string]string{
	"system":    `"type":"message","role":"developer","content":%q`,
	"tools":     `"type":"additional_tools","tools":[{"name":%q}]`,
	"settings":  `"type":"configuration_update","note":%q`,
	"user":      `"type":"message","role":"user","content":%q`,
	"summary":   `"type":"compaction","encrypted_content":%q`,
	"assistant": `"type":"message","role":"assistant","content":%q`,
	"reasoning": `"type":"reasoning","content":%q`,
	"call":      `"type":"function_call","arguments":%q`,
	"result":    `"type":"function_call_output","output":%q`,
	"found":     `"type":"tool_search_output","tools":[{"name":%q}]`,
}

// add appends an item whose text starts with its position. A result answers the call at a position.
func (h *history) add(kind string, tokens int, call ...int) {
	n := len(h.items)
	members := fmt.Sprintf(itemForms[kind], fmt.Sprint("#", n, " ", strings.Repeat("word", tokens)))
	if kind == "call" {
		members += fmt.Sprintf(`,"call_id":"c%d"`, n)
	}
	if len(call) > 0 {
		if h.calls == nil {
			h.calls = map[int]int{}
		}
		h.calls[n] = call[0]
		members += fmt.Sprintf(`,"call_id":"c%d"`, call[0])
	}
	h.items, h.kinds = append(h.items, wire.Item{JSON: []byte("{" + members + "}")}), append(h.kinds, kind)
}

func chatOf(messages int) *history {
	h := &history{}
	h.talk(messages)
	return h
}

func (h *history) talk(messages int) {
	for i := range messages {
		h.add([]string{"user", "assistant"}[i%2], 100)
	}
}

func positionsOf(items []wire.Item) (positions []int) {
	for _, item := range items {
		var n int
		_, text, _ := strings.Cut(string(item.JSON), "#")
		_, _ = fmt.Sscan(text, &n) // add wrote it
		positions = append(positions, n)
	}
	return positions
}

// A modelWindow plays an upstream that takes so many tokens.
type modelWindow struct {
	Cuts
	tokens, fieldTokens int
	givesFigures        bool
	inspect             func(sent []wire.Item)
}

// fit runs one turn. sent is nil if nothing fitted.
func (w *modelWindow) fit(items []wire.Item) (sent []wire.Item, refusals int) {
	t := Truncate(&w.Cuts, Request{"tenant", "model", w.fieldTokens, 0}, items)
	for ; ; refusals++ {
		if sent = t.Items(); w.inspect != nil {
			w.inspect(sent)
		}
		size, excess := Estimate(sent...)+w.fieldTokens, 0.0
		if size <= w.tokens {
			t.Remember()
			return sent, refusals
		}
		if w.givesFigures {
			excess = float64(size) / float64(w.tokens)
		}
		if !t.CutDeeper(excess) {
			return nil, refusals + 1
		}
	}
}

func TestWhatIsSentIsAlwaysAValidContext(t *testing.T) {
	kinds := strings.Fields("user user user assistant assistant reasoning call call call result result result result found system tools settings summary")
	testkit.Property(t, 500, func(t *rapid.T) {
		var h history
		var unanswered []int
		w := &modelWindow{tokens: rapid.IntRange(200, 2000).Draw(t, "window"), givesFigures: rapid.Bool().Draw(t, "figures")}
		w.inspect = func(sent []wire.Item) { h.check(t, sent) }
		for range rapid.IntRange(1, 80).Draw(t, "items") {
			kind, tokens := rapid.SampledFrom(kinds).Draw(t, "kind"), rapid.SampledFrom([]int{0, 5, 30, 100, 600}).Draw(t, "tokens")
			switch {
			case kind == "call":
				unanswered = append(unanswered, len(h.items))
				h.add(kind, tokens)
			case kind != "result" && kind != "found":
				h.add(kind, tokens)
			case len(unanswered) > 0:
				i := rapid.IntRange(0, len(unanswered)-1).Draw(t, "call")
				h.add(kind, tokens, unanswered[i])
				unanswered = slices.Delete(unanswered, i, i+1)
			}
			if rapid.Bool().Draw(t, "asks") {
				sent, _ := w.fit(h.items)
				if again, refusals := w.fit(h.items); sent != nil && (refusals > 0 || !slices.Equal(positionsOf(again), positionsOf(sent))) {
					t.Fatalf("%v fitted, and then %v after %d refusals", positionsOf(sent), positionsOf(again), refusals)
				}
			}
		}
	})
}

func (h *history) check(t *rapid.T, sent []wire.Item) {
	positions, whole := positionsOf(sent), map[int]bool{}
	fail := func(why string, position int) {
		t.Fatalf("%s: item %d of %q, with %v sent", why, position, h.kinds, positions)
	}
	for i, n := range positions {
		whole[n] = string(sent[i].JSON) == string(h.items[n].JSON)
		if i > 0 && n <= positions[i-1] {
			fail("out of order", n)
		}
		if !whole[n] && (h.kinds[n] != "found" || sent[i].JSON.Get("type").Str() != "additional_tools") {
			fail("changed", n)
		}
	}
	for n, kind := range h.kinds {
		isLatestUser := kind == "user" && !slices.Contains(h.kinds[n+1:], "user")
		if (kindStands(kind) || kind == "found" || isLatestUser || n == len(h.kinds)-1) && !slices.Contains(positions, n) {
			fail("missing", n)
		}
		if call, isResult := h.calls[n]; isResult && whole[n] != whole[call] {
			fail("parted from its call", n)
		}
		if n > 0 && h.kinds[n-1] == "reasoning" && (kind == "call" || kind == "assistant") && whole[n] != whole[n-1] {
			fail("parted from its reasoning", n)
		}
	}
	if h.modelOpens(func(n int) bool { return whole[n] }) && !h.modelOpens(func(int) bool { return true }) {
		t.Fatalf("the model speaks first in %v of %q", positions, h.kinds)
	}
}

// modelOpens reports whether the model has the first word among the items that are read.
func (h *history) modelOpens(isRead func(position int) bool) bool {
	for n, kind := range h.kinds {
		if isRead(n) && !kindStands(kind) {
			return kind != "user" && kind != "summary"
		}
	}
	return false
}

func kindStands(kind string) bool { return kind == "system" || kind == "tools" || kind == "settings" }

func TestAFarTooLargeContextTakesFewRefusals(t *testing.T) {
	for _, c := range []struct {
		times, refusals int
		givesFigures    bool
	}{{10, 1, true}, {100, 1, true}, {10, 3, false}, {100, 5, false}} {
		h := chatOf(40*c.times + 1)
		w := &modelWindow{tokens: Estimate(h.items[:40]...), givesFigures: c.givesFigures}
		if sent, refusals := w.fit(h.items); refusals != c.refusals || len(sent) < 40/3 {
			t.Errorf("%+v: %d of the 40 messages that fit, after %d refusals", c, len(sent), refusals)
		}
	}
}

func TestLargeFieldsStillLeaveSomeHistory(t *testing.T) {
	w := &modelWindow{tokens: 20000, fieldTokens: 18000, givesFigures: true}
	if sent, refusals := w.fit(chatOf(301).items); refusals != 1 || len(sent) < 7 {
		t.Errorf("%d messages after %d refusals", len(sent), refusals)
	}
}

func TestWhoGetsARememberedCut(t *testing.T) {
	h, w := chatOf(21), &modelWindow{tokens: 5000, fieldTokens: 3000}
	sent, _ := w.fit(h.items)
	h.add("assistant", 1)
	h.add("user", 1)
	renamed := slices.Clone(h.items)
	for i, item := range renamed {
		renamed[i].JSON = item.JSON.Object().With(rawjson.Text("id", "new"), rawjson.Text("status", "completed")).Raw()
	}
	edited := slices.Concat([]wire.Item{{JSON: []byte(testkit.User("other"))}}, h.items[1:])
	for name, c := range map[string]struct {
		*Truncation
		want int
	}{
		"the next turn":      {Truncate(&w.Cuts, Request{"tenant", "model", 3000, 0}, h.items), len(sent) + 2},
		"a replay":           {Truncate(&w.Cuts, Request{"tenant", "model", 2990, 0}, renamed), len(sent) + 2},
		"another tenant":     {Truncate(&w.Cuts, Request{"other", "model", 3000, 0}, h.items), 23},
		"another model":      {Truncate(&w.Cuts, Request{"tenant", "other", 3000, 0}, h.items), 23},
		"far fewer fields":   {Truncate(&w.Cuts, Request{"tenant", "model", 10, 0}, h.items), 23},
		"room for an answer": {Truncate(&w.Cuts, Request{"tenant", "model", 10, 3000}, h.items), len(sent) + 2},
		"an edited history":  {Truncate(&w.Cuts, Request{"tenant", "model", 3000, 0}, edited), 23},
		"an earlier branch":  {Truncate(&w.Cuts, Request{"tenant", "model", 3000, 0}, h.items[:17]), 17},
	} {
		if got := len(c.Items()); got != c.want || len(sent) >= 17 {
			t.Errorf("%s reads %d items, want %d", name, got, c.want)
		}
	}
}

func TestASummaryIsTheLastToGo(t *testing.T) {
	for summaryTokens, wantsSummary := range map[int]bool{1500: true, 2500: false} {
		var h history
		h.add("summary", summaryTokens)
		h.talk(41)
		sent, _ := (&modelWindow{tokens: 2000}).fit(h.items)
		if positions := positionsOf(sent); slices.Contains(positions, 0) != wantsSummary || len(sent) < 2 {
			t.Errorf("with a summary of %d tokens, %v was sent", summaryTokens, positions)
		}
	}
}

func TestACutInARunOfToolsOutlastsTheNextMessage(t *testing.T) {
	h, w := chatOf(1), &modelWindow{tokens: 2000}
	for range 20 {
		h.add("call", 0)
		h.add("result", 100, len(h.items)-1)
	}
	first, _ := w.fit(h.items)
	h.talk(1)
	second, refusals := w.fit(h.items)
	if want := append(positionsOf(first), 41); refusals > 0 || want[0] != 0 || !slices.Equal(positionsOf(second), want) {
		t.Errorf("got %v after %d refusals, want %v", positionsOf(second), refusals, want)
	}
}

func TestOverestimatedFieldsDoNotCostTheWholeHistory(t *testing.T) {
	truncation := Truncate(&Cuts{}, Request{FieldTokens: 50000, AnswerTokens: 100000}, chatOf(201).items)
	if !truncation.CutDeeper(2) || len(truncation.Items()) < 10 {
		t.Errorf("%d messages are left", len(truncation.Items()))
	}
}

func TestAnEmptyContextCannotBeCut(t *testing.T) {
	if sent, refusals := (&modelWindow{tokens: 10, fieldTokens: 20}).fit(nil); sent != nil || refusals != 1 {
		t.Errorf("got %v after %d refusals", sent, refusals)
	}
}

func TestACutOutlastsTheCredentialsOfItsInput(t *testing.T) {
	withTool := func(members string) []wire.Item {
		return append(chatOf(41).items, wire.Item{JSON: []byte(`{"type":"additional_tools","tools":[{"type":"mcp"` + members + `}]}`)})
	}
	w := &modelWindow{tokens: 2000}
	_, asSent := w.fit(withTool(`,"authorization":"secret"`))
	if _, asStored := w.fit(withTool("")); asSent == 0 || asStored > 0 {
		t.Errorf("%d refusals, and then %d", asSent, asStored)
	}
}
