package codex

import (
	"bytes"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Codex reads no field of ours, so its user is told things in a notice: an assistant message that
// stays in the thread, and that no model reads. Codex keeps these in its files, so the form is for good.
const (
	noticePhase = "commentary"
	noticeStart = "statefuld: "
	// noticeEnd is an invisible character. Codex 0.144 sends back nothing of a message but its
	// phase and its text, so only the text can tell a notice from a model's message that starts alike.
	noticeEnd = "\u2063"
	// blank is the text of a message that says nothing. Codex 0.144 skips one that is empty.
	blank = " "
	// maxNoticeSize is far above any notice as an item. It spares a search the large items.
	maxNoticeSize = 4 << 10
)

// Notice returns the item that tells Codex's user some sentences, or nil if this turn can have none.
// The Writer's Preface sends it before an answer, and its Add sends it at once.
func (p Policy) Notice(sentences ...string) rawjson.Value {
	if len(sentences) == 0 || !p.givesNotices() {
		return nil
	}
	return commentary(noticeStart + strings.Join(sentences, " ") + noticeEnd)
}

const linkIsDown = "The connection to the server is down. Waiting for it to come back."

// OutageNotice returns the notice that the link is down, to follow the items of a response so far. It returns nil if they
// have one already, or if they may be the whole answer, since a script takes a task's last message for its result.
func (p Policy) OutageNotice(output []wire.Item) rawjson.Value {
	isCall := func(item wire.Item) bool { return wire.HeaderOf(item.JSON).IsCall() }
	isOutage := func(item wire.Item) bool {
		return isNotice(item.JSON) && strings.Contains(wire.MessageText(item.JSON), linkIsDown)
	}
	if slices.ContainsFunc(output, isOutage) || slices.ContainsFunc(output, isAnswer) && !slices.ContainsFunc(output, isCall) {
		return nil
	}
	return p.Notice(linkIsDown)
}

// givesNotices is false behind another statefuld, even without a link. That one takes
// the notices out of the history, so they would be given again on every turn.
func (p Policy) givesNotices() bool {
	return p.speaks && !p.Summary && !strings.Contains(p.request.Header.Get(wire.LoopHeader), ",")
}

func commentary(text string) rawjson.Value {
	return rawjson.Object{
		rawjson.Text("type", wire.Message), rawjson.Text("role", "assistant"), rawjson.Text("phase", noticePhase),
		rawjson.Field("content", rawjson.Array(wire.TextPart("assistant", rawjson.Quote(text)))),
	}.Raw()
}

// isNotice reports whether an item is a notice, or the blank that [Policy.Blank] puts after one.
func isNotice(item rawjson.Value) bool {
	if len(item) > maxNoticeSize || !bytes.Contains(item, []byte(noticePhase)) ||
		item.Get("phase").Str() != noticePhase || item.Get("role").Str() != "assistant" {
		return false
	}
	text := wire.MessageText(item)
	return text == blank || strings.HasPrefix(text, noticeStart) && strings.HasSuffix(text, noticeEnd)
}

// Blank returns a blank message to end a response with, if Codex's task would otherwise end with a notice
// as its last message, which a script takes for the result. That happens when the model has made only
// calls since, and now falls silent. It returns nil for any other response. An interrupted one ends no task,
// since Codex goes on from it, and a blank would close the half-written message that is to be discarded.
func (p Policy) Blank(outcome wire.Outcome, context, output []wire.Item) rawjson.Value {
	if !p.givesNotices() || outcome.Status != wire.Completed || outcome.EndTurn != nil && !*outcome.EndTurn ||
		slices.ContainsFunc(output, func(item wire.Item) bool { return wire.HeaderOf(item.JSON).IsCall() }) {
		return nil
	}
	for _, items := range [][]wire.Item{output, context} {
		for _, item := range slices.Backward(items) {
			switch {
			case wire.HeaderOf(item.JSON).Role != "assistant":
			case isNotice(item.JSON) && wire.MessageText(item.JSON) != blank:
				return commentary(blank)
			case isNotice(item.JSON) || isAnswer(item):
				return nil
			}
		}
	}
	return nil
}

// Notices is where a context has its notices. A response's children all start with
// its context, so they need search only what they add. The zero value has searched nothing.
type Notices struct {
	searched  int
	positions []int
}

// Remove extends the search to the end of a context, and returns that without its notices.
func (n *Notices) Remove(context []wire.Item) []wire.Item {
	for ; n.searched < len(context); n.searched++ {
		if isNotice(context[n.searched].JSON) {
			n.positions = append(slices.Clip(n.positions), n.searched) // Other children share the slice.
		}
	}
	if len(n.positions) == 0 {
		return context
	}
	rest, from := make([]wire.Item, 0, len(context)), 0
	for _, position := range n.positions {
		rest, from = append(rest, context[from:position]...), position+1
	}
	return append(rest, context[from:]...)
}
