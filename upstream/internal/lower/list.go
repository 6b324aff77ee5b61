package lower

import (
	"bytes"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// A prefix is the start of a context's list, spelled once and sent on every
// later turn. It never changes.
type prefix struct {
	pieces      int  // how many it covers
	afterSystem bool // a system message comes before it in the list
	list        Body
	calls       []namedTool // the tools that it calls, in order of first use
}

type namedTool struct {
	key  toolKey
	name rawjson.Value
}

// writeList ends the body with the list of the context. rest is the pieces after
// the system text. Only what follows the thread's prefix is spelled, and the
// prefix then grows by as much of that as no later item can change.
func (r *request) writeList(rest []*piece, spell func(*Body) speller) {
	start := len(r.pieces) - len(rest)
	p := r.prefix
	if p == nil || p.pieces <= start || p.afterSystem != r.body.listed || !r.fits(p) {
		p = &prefix{pieces: start, afterSystem: r.body.listed, list: Body{listed: r.body.listed}}
	}
	rest = r.pieces[p.pieces:]
	partner := pair(rest)
	closed := closedPrefix(rest, partner)

	list := p.list
	arrange(rest[:closed], partner[:closed], spell(&list))
	r.prefix = &prefix{p.pieces + closed, p.afterSystem, list.seal(), r.withCalls(p.calls, rest[:closed])}
	arrange(rest[closed:], partner[closed:], spell(&list))
	r.body.close(&list)
}

// fits reports whether a prefix would be spelled the same now: its tools have
// kept their names, and no new output may be for a call that it calls aborted.
func (r *request) fits(p *prefix) bool {
	rest := r.pieces[p.pieces:]
	for i, partner := range pair(rest) {
		if rest[i].role == output && partner == nil {
			return false
		}
	}
	return !slices.ContainsFunc(p.calls, func(t namedTool) bool { return !bytes.Equal(r.tools.nameOf(t.key), t.name) })
}

func (r *request) withCalls(calls []namedTool, pieces []*piece) []namedTool {
	known := make(map[toolKey]bool, len(calls))
	for _, t := range calls {
		known[t.key] = true
	}
	calls = slices.Clip(calls)
	for _, p := range pieces {
		if p.role == call && !known[p.tool] {
			known[p.tool], calls = true, append(calls, namedTool{p.tool, r.tools.nameOf(p.tool)})
		}
	}
	return calls
}
