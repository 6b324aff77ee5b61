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
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// Accepts says what an API, under a profile, takes besides the plain forms.
type Accepts struct {
	Native           bool          // a request as the client wrote it, so that nothing is lowered
	Form             contract.Form // the one that a lowered request has
	Fields           []string      // these settings, besides those that the contract sends
	ForeignReasoning bool          // reasoning that has no seal of ours
	OnlyReasoningBy  string        // if set, reasoning whose seal names another field is not spelled
	Demands          Demands
}

// Options are the operator's choices.
type Options struct {
	Pass, Drop []string // fields that amend the profile, each a name or "object.member"
	Origin     string   // the upstream's marks, parted by spaces; reasoning that has another is left out
	Cache      *Cache
}

// Lowerer writes requests for one upstream. It is safe for concurrent use.
type Lowerer struct {
	dialect Dialect
	accepts Accepts
	opts    Options
}

// New returns a Lowerer.
func New(d Dialect, a Accepts, o Options) *Lowerer {
	return &Lowerer{dialect: d, accepts: a, opts: o}
}

// A draft is one request while it is being written.
type draft struct {
	*Lowerer
	thread
	request  *Request
	rewriter *adapt.Rewriter
	native   bool

	tools        *Toolset
	toolLists    []rawjson.Value
	earlierCalls map[string]int // how many calls so far have had each id
	dropped      contract.Names // of the fields and the tools
	body         rawjson.Body
}

// Encode writes a request.
func (l *Lowerer) Encode(r Request) (*Encoded, error) {
	name := r.cacheName()
	d := &draft{Lowerer: l, thread: l.opts.Cache.get(cacheKey{l, name}).thread, request: &r, rewriter: adapt.NewRewriter(r.Adapt)}
	d.native = l.accepts.Native && !d.rewriter.Applies(adapt.Plain)
	if err := d.update(r.Length, r.Item, d.lowerItem); err != nil {
		return nil, err
	}
	fields := r.Fields
	if !d.native {
		fields = WithUpdates(fields, d.updates)
	}
	fields = d.rewriter.ClientFields(d.withLimit(fields.WithoutPaths(l.opts.Drop...)), r.Efforts)
	d.noteRemovedFields()
	if d.native {
		d.writeNative(d.withoutUnsendable(fields))
	} else if err := d.writePlain(fields); err != nil {
		return nil, err
	}
	if name != "" {
		l.opts.Cache.put(cacheKey{l, name}, cached{thread: d.thread, size: d.size + d.offer.weight()})
	}
	return &Encoded{
		Body: &d.body, Tools: d.tools, Native: d.native, ToolLists: d.toolLists, Updates: d.updates,
		Adapted: d.adapted | d.rewriter.TakeUsed(), Dropped: d.dropped.With(d.droppedFromItems...),
		Moderated: !fields.Get("moderation").Null(),
	}, nil
}

// lowerItem adapts an item, and makes a piece of what is left of it.
func (d *draft) lowerItem(position int, original wire.Item) (*piece, error) {
	p, item := &piece{}, original
	if d.isFromAnotherOrigin(item.JSON) {
		p.drop(contract.Item + wire.Reasoning)
		return p, nil
	}
	if item.JSON.Get("type").Str() == wire.ConfigurationUpdate {
		p.update = readUpdate(item.JSON)
	}
	item.JSON = d.rewriter.Item(item.JSON, position)
	if item.JSON != nil && d.rewriter.ForgetsIDAt(position) {
		item = withoutIDs(item)
	}
	var err error
	switch {
	case item.JSON == nil:
		p.leftOutCall = wire.HeaderOf(original.JSON).CallID
	case d.native:
		err = d.nativePiece(p, item)
	default:
		err = d.plainPiece(p, item)
	}
	if err != nil {
		return nil, UnsendableItem(position, err)
	}
	if len(item.JSON) > 0 && &item.JSON[0] != &original.JSON[0] {
		p.copied += len(item.JSON)
	}
	p.adapted = d.rewriter.TakeUsed()
	return p, nil
}

// UnsendableItem returns the client's error for an item that cannot be sent.
func UnsendableItem(position int, reason error) error {
	return wire.BadParam("input", "cannot be sent to this upstream: item %d of the context %v.", position, reason)
}

func (d *draft) writePlain(fields rawjson.Object) error {
	if d.accepts.Native {
		d.rewriter.Use(adapt.Plain)
	}
	settings, passed, err := d.readFields(fields)
	if err != nil {
		return err
	}
	system, start := leadingSystem(d.pieces)
	settings.System = systemText(fields.Get("instructions"), system)
	head, err := d.dialect.Head(settings)
	if err != nil {
		return err
	}
	for _, field := range passed {
		head.Fields = head.Fields.WithPath(field)
	}
	d.body.Open(d.request.Permitted(d.finishFields(head.Fields, d.request.Defaults)), head.ListName)
	if head.FirstEntry != nil {
		d.body.Entry("")
		d.body.Raw(head.FirstEntry)
	}
	d.writeList(start, head.FirstEntry != nil)
	return nil
}
