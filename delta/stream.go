// Package delta turns whatever an upstream streams into a well-formed Responses
// stream, in which every text arrives as deltas. It is a pure state machine,
// with no I/O, clock or goroutine.
//
// It never patches an event. It works in three steps:
//
//   - It reads each event for what it says (event.go), and finds the upstream
//     item that it is about (match.go) by one table of rules (rules.go).
//   - It adds the event (take.go) to what is known of that item (source.go) and
//     its texts (text.go).
//   - It decides whose turn it is (schedule.go), and writes new events (emit.go).
//
// end.go has the ways in which a stream ends, and listing.go reads the items of
// the terminal event. Four kinds of fault have a file each: arguments.go,
// damage.go, repeat.go and thought.go. reasoning.go has the copies of reasoning
// that some clients need, and notes.go has logprobs and annotations.
package delta

import (
	"bytes"
	"fmt"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// Options configure a [Stream]. The zero value works.
type Options struct {
	// Response is a JSON object, on one line, with the response's fields that do
	// not depend on the answer: its id, model, settings and so on. Empty means
	// a minimal one. In the terminal event, what the upstream says of its serving,
	// such as its service_tier, replaces the same field here.
	Response []byte

	// Queued makes response.created say "queued", as for a background response.
	Queued bool

	// ItemID names the item at an output index. Nil numbers them: item_0, item_1.
	ItemID func(itemType string, index int) string

	// Raise, if set, is given a function call item and returns the item that
	// the client should see. It is first asked without the arguments; if that
	// changes the item's type, it is asked again when the call is whole. If it
	// returns nil, the client sees the function call as it is.
	Raise func(call []byte) []byte

	// WholeCalls holds back each function or custom call until it is whole. Raise
	// is then asked once, with all of the call's fields, and may also change its
	// arguments or input. The client's deltas are those of what Raise returns.
	WholeCalls bool

	// RefusalAsText sends refusals as ordinary text.
	RefusalAsText bool

	// SealReasoning puts raw reasoning in its item's encrypted_content too, for
	// clients that send back nothing else. Package upstream reads it from there.
	// An item that has an encrypted_content of the upstream's own keeps that.
	SealReasoning bool

	// ReasoningAsSummary repeats raw reasoning as its item's summary, unless the
	// upstream gives one. Such an item is sealed, so that package upstream can
	// take the copy out again; any encrypted_content that it had goes in the seal.
	ReasoningAsSummary bool

	// MaxOutput is the number of bytes of output at which the response fails.
	// Zero means no bound.
	MaxOutput int64
}

// Stream repairs one response. Feed it with [Stream.Push] until it is
// [Stream.Done], or end it in another way; then send [Stream.Terminal].
//
// The events that a method returns are JSON objects on one line, and are valid
// until the next call. A Stream is not safe for concurrent use.
type Stream struct {
	opts         Options
	origin       string                         // see [Stream.MarkOrigin]
	lead         []byte                         // see [Internal.LeadWith]
	findApproval func(upstreamID string) string // see [Internal.FindApprovalsWith]
	ledger

	// What the upstream has said.
	event     event // the latest; kept so that a delta allocates nothing
	run       deltaRun
	sources   matcher
	previous  []byte // the last numbered event, to notice it coming twice
	numbered  int    // the highest sequence_number so far
	sawEvent  bool   // it has sent a Responses event
	lostItems []int  // the output index, or -1, of each damaged event that no known item accounts for

	served rawjson.Object // what its terminal event says of how the response was served

	nextMayBeDamaged bool // a damaged event since the last new source did not name its item

	// Whose turn it is.
	open  *item
	queue []*source
	ready int // how many in the queue have something to show

	// What the client has been told.
	finished  []*item
	callIDs   map[string]bool
	approvals map[string]string // the id of each approval request, by the upstream's
	sequence  int
	buf       []byte
	out       [][]byte
	outcome   wire.Outcome      // has a status once the stream is done
	failure   *failure.Upstream // why the outcome is failed, if that is the upstream's doing
}

// A ledger holds the few facts that a stream shares with all of its sources.
type ledger struct {
	repairs repair.Set
	size    int64 // bytes of output held
	ending  bool  // the upstream has said all that it will
}

// New returns a Stream for one response.
func New(o Options) *Stream {
	if len(o.Response) == 0 {
		o.Response = []byte(`{"id":"resp_0","object":"response"}`)
	}
	if o.ItemID == nil {
		o.ItemID = func(_ string, index int) string { return fmt.Sprint("item_", index) }
	}
	s := &Stream{opts: o}
	s.Restart()
	return s
}

// Push takes upstream events, each the data of one SSE event, and returns the
// events that can be sent now. It never returns the terminal event, so that the
// caller can save the response first. With no events it only starts the stream.
func (s *Stream) Push(events ...[]byte) [][]byte {
	s.begin()
	for _, data := range events {
		if s.Done() {
			break
		}
		s.push(bytes.TrimSpace(data))
	}
	return s.out
}

// Keepalive returns an event that keeps a client waiting through silence.
func (s *Stream) Keepalive() [][]byte {
	s.begin()
	s.emit("keepalive")
	return s.out
}

// HasOutput reports whether an output item has gone to the client.
func (s *Stream) HasOutput() bool { return s.open != nil || len(s.finished) > 0 }

// Restart forgets all that the upstream has said, a failure included, so that
// the answer to another call can be pushed. The client sees one response:
// response.created is not sent again, and the numbering goes on. An item cannot
// be taken back, so once [Stream.HasOutput] it changes nothing and returns false.
func (s *Stream) Restart() bool {
	if s.HasOutput() {
		return false
	}
	*s = Stream{
		opts: s.opts, lead: s.lead, findApproval: s.findApproval, sequence: s.sequence,
		numbered: -1, callIDs: map[string]bool{}, approvals: map[string]string{},
	}
	s.sources = matcher{ledger: &s.ledger, families: map[string]*family{}}
	return true
}

// Done reports whether the response has ended, and only its terminal event is left.
func (s *Stream) Done() bool { return s.outcome.Status != "" }

func (s *Stream) push(data []byte) {
	if s.continueRun(data) {
		return
	}
	e := &s.event
	e.read(data)
	if s.isDuplicate(e, data) {
		s.repairs |= repair.RepeatedEvent
		return
	}
	s.repairs |= e.repairs
	if !s.sawEvent && e.verb != stray && e.verb != damaged && e.verb != sentinel {
		s.sawEvent = true
		if e.verb != lifecycle {
			s.repairs |= repair.MissingStart
		}
	}
	switch e.verb {
	case stray, lifecycle:
	case damaged:
		s.takeDamaged(data)
	case sentinel:
		s.endWithoutTerminal(true)
	case upstreamError:
		s.failBy(failure.Read(0, data))
	case terminal:
		s.takeTerminal(e)
	case progress:
		s.relay(e)
	default:
		s.take(e)
	}
	s.checkSize()
}

func (s *Stream) checkSize() {
	if s.opts.MaxOutput > 0 && s.size > s.opts.MaxOutput {
		s.failBy(failure.PastLimit(s.opts.MaxOutput))
	}
}

// isDuplicate notices a numbered event that comes twice. Equal deltas can be
// honest, so an upstream whose numbers have never risen is not judged.
func (s *Stream) isDuplicate(e *event, data []byte) bool {
	const worthKeeping = 4 << 10
	if len(data) > 0 && bytes.Equal(data, s.previous) {
		return true
	}
	s.previous = s.previous[:0]
	if e.sequence > s.numbered && s.numbered >= 0 && len(data) <= worthKeeping {
		s.previous = append(s.previous, data...)
	}
	s.numbered = max(s.numbered, e.sequence)
	return false
}
