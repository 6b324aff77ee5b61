package delta

import (
	"bytes"
	"fmt"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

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
