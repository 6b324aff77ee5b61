package lower

import (
	"bytes"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/body"
)

// A prefix is the start of a context's list, which is spelled once and sent
// again on every later turn. It never changes.
type prefix struct {
	pieces     int  // how many pieces it covers
	afterEntry bool // the dialect put an entry of its own before it
	list       body.Body
	called     []namedTool // the tools that it calls, in order of first use
}

type namedTool struct {
	key  toolKey
	name rawjson.Value
}

// writeList ends the body with the context's pieces from start on. Only what
// follows the thread's prefix is spelled, and the prefix then grows by as much
// of that as no later item can change.
func (d *draft) writeList(start int, afterEntry bool) {
	p := d.prefix
	if p == nil || p.pieces <= start || p.afterEntry != afterEntry || !d.stillHolds(p) {
		p = &prefix{pieces: start, afterEntry: afterEntry, list: body.List(afterEntry)}
	}
	rest := d.pieces[p.pieces:]
	partners := pair(rest)
	settled := settledLength(rest, partners)

	list := p.list
	d.dialect.Spell(&list, d.arrange(rest[:settled], partners[:settled]))
	d.prefix = &prefix{pieces: p.pieces + settled, afterEntry: afterEntry, list: list.Freeze(), called: d.withCalled(p.called, rest[:settled])}
	d.dialect.Spell(&list, d.arrange(rest[settled:], partners[settled:]))
	d.body.Close(&list)
}

// settledLength returns the length of the longest start of pieces that ends with
// no step open, and with no output still to come.
func settledLength(pieces, partners []*piece) (length int) {
	var awaited int
	var inStep, called bool
	for i, p := range pieces {
		if partners[i] != nil && p.role == call {
			awaited++
		} else if partners[i] != nil {
			awaited--
		}
		if p.endsStep(partners[i], called) {
			inStep, called = false, false
		} else if p.byModel() {
			inStep, called = true, called || p.role == call
		}
		if awaited == 0 && !inStep {
			length = i + 1
		}
	}
	return length
}

// stillHolds reports whether a prefix would be spelled the same now. It would
// not if a tool has been renamed, or if a new output may belong to a call that
// the prefix shows as aborted.
func (d *draft) stillHolds(p *prefix) bool {
	rest := d.pieces[p.pieces:]
	for i, partner := range pair(rest) {
		if rest[i].role == output && partner == nil {
			return false
		}
	}
	return !slices.ContainsFunc(p.called, func(t namedTool) bool { return !bytes.Equal(d.tools.nameOf(t.key), t.name) })
}

// withCalled returns a copy of called with the tools that pieces call for the first time.
func (d *draft) withCalled(called []namedTool, pieces []*piece) []namedTool {
	known := make(map[toolKey]bool, len(called))
	for _, t := range called {
		known[t.key] = true
	}
	called = slices.Clip(called)
	for _, p := range pieces {
		if p.role == call && !known[p.tool] {
			known[p.tool] = true
			called = append(called, namedTool{p.tool, d.tools.nameOf(p.tool)})
		}
	}
	return called
}
