// Package lower writes the body of an upstream request. To lower a request is to
// say it in the few forms that nearly every server takes: one system text, user
// and assistant messages, functions, calls and their outputs. To raise a call is
// to turn it back into what the client offered.
//
// Each item is lowered once, on its own, to a piece (piece.go, native.go), and
// the pieces of a thread are cached (cache.go). A turn puts the new pieces in
// order as messages (arrange.go), and has a [Dialect] spell them (list.go). Text
// is never decoded or copied on the way: the body refers to the items' own bytes.
package lower

import (
	"fmt"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/body"
)

// Item is one item of the context.
type Item struct {
	JSON       rawjson.Value
	UpstreamID string
}

// Request is a stateless Responses request.
type Request struct {
	Fields rawjson.Object // all but the input
	Length int            // of the context
	Item   func(position int) Item
	// Thread, if set, names a series of requests that share the work of lowering.
	Thread string
}

// Encoded is a request that is ready to be sent.
type Encoded struct {
	Body   *body.Body
	Tools  *Toolset // raises the calls of the answer
	Native bool     // it is as the client wrote it
	// ToolLists are the arrays of tools in a native request and in its context.
	ToolLists []rawjson.Value
}

// Accepts says what an API, under a profile, takes besides the plain forms.
type Accepts struct {
	Native           bool     // a request as the client wrote it, so that nothing is lowered
	Fields           []string // these fields, as they are
	ForeignReasoning bool     // reasoning that has no seal of ours
}

// Options are the operator's choices.
type Options struct {
	Pass, Drop []string // fields that amend the profile, each a name or "object.member"
	CacheSize  int64
	Dropped    func(what string) // is told of each thing that is left out, every time
}

// Lowerer writes requests for one upstream. It is safe for concurrent use.
type Lowerer struct {
	dialect Dialect
	accepts Accepts
	opts    Options
	cache   *cache
}

// New returns a Lowerer.
func New(d Dialect, a Accepts, o Options) *Lowerer {
	return &Lowerer{dialect: d, accepts: a, opts: o, cache: newCache(o.CacheSize)}
}

// A draft is one request while it is being written.
type draft struct {
	*Lowerer
	thread
	tools     *Toolset
	body      body.Body
	toolLists []rawjson.Value
}

// Encode writes a request.
func (l *Lowerer) Encode(r Request) (*Encoded, error) {
	d := &draft{Lowerer: l, thread: l.cache.get(r.Thread)}
	if err := d.update(r.Length, r.Item, d.lowerItem); err != nil {
		return nil, err
	}
	fields := without(r.Fields, l.opts.Drop)
	if l.accepts.Native {
		d.writeNative(fields)
	} else if err := d.writePlain(fields); err != nil {
		return nil, err
	}
	if r.Thread != "" {
		l.cache.put(r.Thread, d.thread)
	}
	return &Encoded{Body: &d.body, Tools: d.tools, Native: l.accepts.Native, ToolLists: d.toolLists}, nil
}

func (d *draft) lowerItem(position int, item Item) (*piece, error) {
	lower := d.plainPiece
	if d.accepts.Native {
		lower = nativePiece
	}
	p := &piece{}
	if err := lower(p, item); err != nil {
		return nil, wire.BadParam("input", "cannot be sent to this upstream: item %d of the context %v.", position, err)
	}
	return p, nil
}

func (d *draft) writePlain(fields rawjson.Object) error {
	settings, passed, err := d.readFields(fields)
	if err != nil {
		return err
	}
	system, start := leadingSystem(d.pieces)
	settings.System = systemText(fields.Get("instructions"), system)
	head := d.dialect.Head(settings)

	for _, p := range passed {
		head.Fields = with(head.Fields, p)
	}
	d.body.Open(without(head.Fields, d.opts.Drop).With(streamField), head.ListName)
	if head.FirstEntry != nil {
		d.body.Entry("")
		d.body.Raw(head.FirstEntry)
	}
	d.writeList(start, head.FirstEntry != nil)
	return nil
}

var streamField = rawjson.Field("stream", rawjson.Value("true"))

// drop reports something that the upstream will not get.
func (l *Lowerer) drop(format string, args ...any) { l.opts.Dropped(fmt.Sprintf(format, args...)) }
