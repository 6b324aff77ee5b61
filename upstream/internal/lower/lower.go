// Package lower writes the body of an upstream request. To lower a request is to
// say it in the few forms that nearly every server takes: one system text, user
// and assistant messages, functions, calls and their outputs. Package tools
// makes the functions, and turns their calls back into what the client offered.
//
// Each item is lowered once, on its own, to a piece (piece.go, native.go), and
// the pieces of a thread are cached (cache.go). What statefuld has run itself
// goes back to the calls that the model made (hosted.go). A turn puts the new pieces in
// order as messages (arrange.go), and has a [Dialect] spell them (list.go). Text
// is never decoded or copied on the way: the body refers to the items' own bytes.
package lower

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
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
	Search           bool          // the tool web_search, which the provider runs
	Demands          Demands
}

// Options are the operator's choices.
type Options struct {
	Pass, Drop []string // fields that amend the profile, each a name or "object.member"
	Origin     []string // the upstream's marks; reasoning that has another is left out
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

// An encoding is one request while it is being written.
type encoding struct {
	*Lowerer
	thread
	request  *Request
	rewriter *adapt.Rewriter
	native   bool

	tools            *tools.Set
	toolLists        []rawjson.Value
	earlierCalls     map[string]int // how many calls so far have had each id
	dropped          contract.Names // of the fields and the tools
	ownLimit         int
	hasOptionalLimit bool
	renamed          tools.Renames
	body             rawjson.Body
}

// Encode writes a request.
func (l *Lowerer) Encode(r Request) (*Encoded, error) {
	r.Adapt = r.Adapt.For(r.Context)
	name := r.cacheName()
	e := &encoding{Lowerer: l, thread: l.opts.Cache.get(cacheKey{l, name}).thread, request: &r, rewriter: adapt.NewRewriter(r.Adapt)}
	e.native = l.accepts.Native && !e.rewriter.Applies(adapt.Plain)
	if err := e.update(r.Context, e.lowerItem); err != nil {
		return nil, err
	}
	fields := r.Fields
	if !e.native {
		fields = WithUpdates(fields, e.updates)
	}
	fields = e.rewriter.ClientFields(e.withLimit(fields.WithoutPaths(l.opts.Drop...)), r.Efforts)
	e.noteRemovedFields()
	if e.native {
		e.writeNative(e.withoutUnsendable(fields))
	} else if err := e.writePlain(fields); err != nil {
		return nil, err
	}
	if name != "" {
		l.opts.Cache.put(cacheKey{l, name}, cached{thread: e.thread, size: e.size + e.offer.weight()})
	}
	return &Encoded{
		OwnLimit: e.ownLimit, HasOptionalLimit: e.hasOptionalLimit, Renamed: e.renamed,
		Body: &e.body, Tools: e.tools, Native: e.native, toolLists: e.toolLists, Updates: e.updates,
		Adapted: e.adapted | e.rewriter.TakeUsed(), Dropped: e.dropped.With(e.droppedFromItems...),
		Moderated: !fields.Get("moderation").Null(),
	}, nil
}

// lowerItem appends the pieces of the item at a position.
func (e *encoding) lowerItem(pieces []*piece, position int) ([]*piece, error) {
	items, isUnfolded, err := e.request.unfold(position, e.native)
	if err != nil {
		return nil, UnsendableItem(position, err)
	}
	if !isUnfolded {
		p, err := e.pieceOf(e.request.Item(position), position)
		return append(pieces, p), err
	}
	for _, item := range items {
		p, err := e.pieceOf(wire.Item{JSON: item}, position)
		if err != nil {
			return nil, err
		}
		p.hasOurID, p.copied = true, p.copied+len(item)
		pieces = append(pieces, p)
	}
	return pieces, nil
}

// pieceOf adapts an item, and makes a piece of what is left of it.
func (e *encoding) pieceOf(original wire.Item, position int) (*piece, error) {
	p, item := &piece{}, original
	if e.isFromElsewhere(item.JSON) {
		p.drop(contract.Item + wire.Reasoning)
		return p, nil
	}
	if item.JSON.Get("type").Str() == wire.ConfigurationUpdate {
		p.update = readUpdate(item.JSON)
	}
	item.JSON = e.rewriter.WithoutUnspellable(e.rewriter.Item(item.JSON, position), e.dialect.Media)
	if item.JSON != nil && e.rewriter.ForgetsIDAt(position) {
		item = withoutIDs(item)
	}
	var err error
	switch {
	case item.JSON == nil:
		p.leftOutCall = wire.HeaderOf(original.JSON).CallID
	case e.native:
		err = e.nativePiece(p, item)
	default:
		err = e.plainPiece(p, item)
	}
	if err != nil {
		return nil, UnsendableItem(position, err)
	}
	if len(item.JSON) > 0 && &item.JSON[0] != &original.JSON[0] {
		p.copied += len(item.JSON)
	}
	p.adapted = e.rewriter.TakeUsed()
	return p, nil
}

// UnsendableItem returns the client's error for an item that cannot be sent.
func UnsendableItem(position int, reason error) error {
	return wire.BadParam("input", "cannot be sent to this upstream: item %d of the context %v.", position, reason)
}

func (e *encoding) writePlain(fields rawjson.Object) error {
	if e.accepts.Native {
		e.rewriter.Use(adapt.Plain)
	}
	settings, passed, err := e.readFields(fields)
	if err != nil {
		return err
	}
	system, start := leadingSystem(e.pieces)
	settings.System = systemText(fields.Get("instructions"), append(system, e.offer.callRequest...))
	head, err := e.dialect.Head(settings)
	if err != nil {
		return err
	}
	for _, field := range passed {
		head.Fields = head.Fields.WithPath(field)
	}
	e.body.Open(e.request.Permitted(e.finishFields(head.Fields, e.request.Defaults)), head.ListName)
	if head.FirstEntry != nil {
		e.body.Entry("")
		e.body.Raw(head.FirstEntry)
	}
	e.writeList(start, head.FirstEntry != nil)
	return nil
}
