// Package lower writes the body of an upstream request in a form that the
// upstream accepts, and raises its calls back to what the client offered.
//
// Each item is lowered once, on its own, to a piece (piece.go, native.go), and
// the pieces of a thread are cached (cache.go). A turn puts the new ones in order
// (list.go, arrange.go) and spells them in one API (responses.go, chat.go). Text is
// never decoded or copied on the way: the body refers to the items' own bytes.
package lower

import (
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Item is one item of the context.
type Item struct {
	JSON       rawjson.Value
	UpstreamID string
}

// Config says what an upstream accepts.
type Config struct {
	Profile    Profile
	Chat       bool
	Pass, Drop []string // fields that amend the profile
	CacheSize  int64
	Dropped    func(what string) // is told of each thing that is left out, every time
}

// Lowerer writes requests for one upstream. It is safe for concurrent use.
type Lowerer struct {
	Config
	cache *cache
}

// New returns a Lowerer.
func New(c Config) *Lowerer { return &Lowerer{Config: c, cache: newCache(c.CacheSize)} }

// Native reports whether requests go as the client wrote them.
func (l *Lowerer) Native() bool { return l.Profile.Native && !l.Chat }

// Lower returns the body for a context of so many items and the request's other
// fields, and the tools that it offers. Calls with the same name share their work.
func (l *Lowerer) Lower(name string, fields rawjson.Object, count int, item func(int) Item) (*Body, *Toolset, error) {
	r := &request{Lowerer: l, thread: l.cache.get(name)}
	if err := r.update(count, item, l.lowerItem); err != nil {
		return nil, nil, err
	}
	if fields = without(fields, l.Drop); l.Native() {
		r.writeNative(fields)
	} else if err := r.readFields(fields); err != nil {
		return nil, nil, err
	} else if l.Chat {
		r.writeChat()
	} else {
		r.writeResponses()
	}
	if name != "" {
		l.cache.put(name, r.thread)
	}
	return &r.body, r.tools, nil
}

func (l *Lowerer) lowerItem(position int, item Item) (*piece, error) {
	lower := l.plainPiece
	if l.Native() {
		lower = nativePiece
	}
	p := &piece{}
	if err := lower(p, item); err != nil {
		return nil, wire.BadParam("input", "cannot be sent to this upstream: item %d of the context %v.", position, err)
	}
	return p, nil
}

func (l *Lowerer) drop(format string, args ...any) { l.Dropped(fmt.Sprintf(format, args...)) }

func (l *Lowerer) passes(field string) bool { return slices.Contains(l.Pass, field) }
