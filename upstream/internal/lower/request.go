package lower

import (
	"net/http"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// Request is a stateless Responses request.
type Request struct {
	Fields  rawjson.Object // all but the input
	Context []wire.Item
	// NoUpstreamIDs keeps back the ids that upstreams gave the items, where those may be another upstream's.
	NoUpstreamIDs bool
	// OnlyKeyMark, if set, leaves out the reasoning that has the mark of another key.
	OnlyKeyMark string
	// Hosted, if set, names the functions that stand for the tools which statefuld runs.
	Hosted *tools.Offer
	// Thread, if set, names a series of requests that share the work of lowering.
	Thread string
	Tenant string

	// NoPrefill says that an assistant message at the end of the context is not for the model to continue.
	NoPrefill bool
	// OnlyModelsAnswer says that the client writes no assistant messages of its own, so each is an answer, whatever its id.
	OnlyModelsAnswer bool
	NoTools          bool // offer none, wherever in the request they are
	// ForProgram says that the client reads the response's list of what was dropped.
	ForProgram bool
	// OnlyFields, if set, names all that may be sent beside the context, by the
	// upstream's names. It is for a route that takes less than a call to the model does.
	OnlyFields []string

	Adapt     adapt.Set
	Efforts   []string // those that the model takes, or nil if that is not known
	MaxOutput int      // the most tokens that the model can write, or 0 if that is not known
	// OptionalLimit, if set, limits the answer where neither the client nor SetFields does.
	OptionalLimit int
	Listed        rawjson.Value  // the model's entry in the upstream's list, or nil
	Owner         string         // the model's owned_by in that list, which may tell what server this is
	SetFields     rawjson.Object // the operator's, added unless the client gave them
	Defaults      rawjson.Object // the profile's, added in the same way to a lowered request

	approvals map[string]bool   // see [Request.asksApproval]
	step      *tools.SealedStep // the last that was opened, since each of its items needs it
}

// Item returns the item at a position of the context, with the id that may be sent for it.
func (r *Request) Item(position int) wire.Item {
	item := r.Context[position]
	if r.NoUpstreamIDs {
		item.UpstreamID = ""
	}
	return item
}

// cacheName tells apart the forms in which one thread's items can be sent.
func (r *Request) cacheName() string {
	if r.Thread == "" || r.NoTools {
		return ""
	}
	return r.Adapt.CacheKey() + r.OnlyKeyMark + " " + r.Thread
}

// Permitted returns those of some fields that OnlyFields lets through.
func (r *Request) Permitted(fields rawjson.Object) rawjson.Object {
	if r.OnlyFields == nil {
		return fields
	}
	return slices.DeleteFunc(slices.Clone(fields), func(m rawjson.Member) bool { return !slices.Contains(r.OnlyFields, m.Name) })
}

// Encoded is a request that is ready to be sent.
type Encoded struct {
	Body    *rawjson.Body
	Tools   *tools.Set     // raises the calls of the answer; nil for a native request
	Native  bool           // it is as the client wrote it
	Adapted adapt.Rules    // the adaptations that changed it
	Dropped contract.Names // what the upstream does not get, and the client should know of
	// Updates are the settings that the context's configuration_update items have replaced, by their paths.
	Updates rawjson.Object
	Header  http.Header // what an API adds to the headers of this request; may be nil
	// Unwritten stands in the place of Body for an upstream that keeps state.
	Unwritten *Request
	// OwnLimit is the limit on the answer, or 0 if there is none or the client set it.
	OwnLimit int
	// HasOptionalLimit says that OwnLimit comes from the request's OptionalLimit.
	HasOptionalLimit bool
	// Renamed has the client's name for each parameter that the upstream knows by another.
	Renamed tools.Renames
	// Moderated says that it asks for moderation, so that its answer should end with a verdict.
	Moderated bool

	toolLists []rawjson.Value // the arrays of tools in a native request and in its context
}

// Offered returns the request's tools. A native request has no Tools, so there they are gathered anew.
func (e *Encoded) Offered() *tools.Set {
	if e.Tools != nil {
		return e.Tools
	}
	return tools.SetOf(e.toolLists...)
}

// RestoringNames returns a function that gives a call's parameters the client's names, and then raises it.
func (e *Encoded) RestoringNames(raise func(call []byte) []byte) func(call []byte) []byte {
	if e.Renamed == nil {
		return raise
	}
	return func(call []byte) []byte {
		o := rawjson.Value(call).Object()
		return raise(o.With(rawjson.Field("arguments", e.Renamed.Apply(o.Get("arguments")))).Raw())
	}
}
