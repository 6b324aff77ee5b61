package lower

import (
	"bytes"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// A prefix is the start of a context's list, which is spelled once and sent
// again on every later turn. It never changes.
type prefix struct {
	pieces     int    // how many pieces it covers
	afterEntry bool   // the dialect put an entry of its own before it
	callForm   string // see [encoding.callForm]
	list       rawjson.Body
	called     []namedTool // the tools that it calls, in order of first use
	adapted    adapt.Rules // the adaptations that changed it
	hasAborted bool        // one of its calls has no output
}

type namedTool struct {
	key  tools.Key
	name rawjson.Value
}

// writeList ends the body with the context's pieces from start on. Only what
// follows the thread's prefix is spelled, and the prefix then grows by as much
// of that as no later item can change.
func (e *encoding) writeList(start int, afterEntry bool) {
	p, callForm := e.prefix, e.callForm()
	if p == nil || p.pieces <= start || p.afterEntry != afterEntry || p.callForm != callForm || !e.stillHolds(p) {
		p = &prefix{pieces: start, afterEntry: afterEntry, list: rawjson.List(afterEntry)}
	}
	rest := e.pieces[p.pieces:]
	partners := pair(rest)
	marked := e.markedLength(rest, partners)
	settled := settledLength(rest, partners, marked)
	e.countCalls(e.pieces[:p.pieces], rest)

	list := p.list
	e.adapted |= e.rewriter.TakeUsed()
	e.spell(&list, e.arrange(rest[:settled], partners[:settled]))
	e.prefix = &prefix{
		pieces: p.pieces + settled, afterEntry: afterEntry, callForm: callForm, list: list.Freeze(),
		called: e.withCalled(p.called, rest[:settled]), adapted: p.adapted | e.rewriter.TakeUsed(),
		hasAborted: p.hasAborted || hasAborted(rest[:settled], partners[:settled]),
	}
	if e.request.ForProgram && (p.hasAborted || hasAborted(rest, partners)) {
		e.drop(contract.Unanswered)
	}
	e.adapted |= e.prefix.adapted

	messages := e.endRequest(e.arrange(rest[settled:marked], partners[settled:marked]))
	messages = append(messages, e.arrange(rest[marked:], partners[marked:])...)
	e.spell(&list, e.endRequest(e.withoutPrefill(messages)))
	e.body.Close(&list)
}

// spell adds messages to the list.
func (e *encoding) spell(list *rawjson.Body, messages []Message) {
	isStart := list.Len() == 0
	if e.callsAreText() {
		messages = e.withCallsAsText(messages)
	}
	if isStart && e.accepts.Demands.UserAtEnds {
		messages = withOpening(messages)
	}
	if e.rewriter.Applies(adapt.AlternateRoles) {
		messages = e.alternate(messages, isStart)
	}
	e.dialect.Spell(list, messages, e.rewriter)
}

// settledLength returns how many pieces no later item can change. They end where
// the last answering step begins that has no output of an earlier step after it.
// Later items may add to that step, or be merged with the messages that follow it.
// Only a step that begins before limit counts.
func settledLength(pieces, partners []*piece, limit int) (length int) {
	awaited := 0
	for i := 0; i < limit; {
		end := i + 1
		if pieces[i].byModel() {
			end = stepEnd(pieces, partners, i)
			if awaited == 0 && slices.ContainsFunc(pieces[i:end], (*piece).answers) {
				length = i
			}
		}
		for ; i < end; i++ {
			if partners[i] != nil && pieces[i].role == call {
				awaited++
			} else if partners[i] != nil {
				awaited--
			}
		}
	}
	return length
}

func (p *piece) answers() bool { return p.role == call || p.role == assistant && p.Parts.HasText() }

// stillHolds reports whether a prefix would be spelled the same now. It would
// not if a tool has been renamed, if the step that followed it is gone, or if a
// new output may belong to a call that the prefix shows as aborted. Nor would
// it if its last message now needs a cache marker.
func (e *encoding) stillHolds(p *prefix) bool {
	rest := e.pieces[p.pieces:]
	partners := pair(rest)
	if len(rest) == 0 || !rest[0].byModel() || !slices.ContainsFunc(rest[:stepEnd(rest, partners, 0)], (*piece).answers) {
		return false
	}
	if e.markedLength(rest, partners) == 0 {
		return false
	}
	for i, partner := range partners {
		if rest[i].role == output && partner == nil {
			return false
		}
	}
	return !slices.ContainsFunc(p.called, func(t namedTool) bool { return !bytes.Equal(e.tools.NameOf(t.key), t.name) })
}

// withCalled returns a copy of called with the tools that pieces call for the first time.
func (e *encoding) withCalled(called []namedTool, pieces []*piece) []namedTool {
	known := make(map[tools.Key]bool, len(called))
	for _, t := range called {
		known[t.key] = true
	}
	called = slices.Clip(called)
	for _, p := range pieces {
		if p.role == call && !known[p.tool] {
			known[p.tool] = true
			called = append(called, namedTool{p.tool, e.tools.NameOf(p.tool)})
		}
	}
	return called
}
