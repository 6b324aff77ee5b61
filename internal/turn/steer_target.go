package turn

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// silenceCheck is how often a steered response looks whether its model has fallen silent between two items.
const silenceCheck = 250 * time.Millisecond

// A phase is how far a target has come.
type phase int

const (
	generating phase = iota
	saving           // it is being saved, and what becomes of a steer depends on that
	awaiting         // it has ended, and the client owes it a tool's output or an approval
	continued        // a turn that continues it has claimed its queue
	closed
)

// A target is a response as steering sees it. It outlives its turn, and is safe for concurrent use.
type target struct {
	id          string
	unsupported string               // what it is, if that cannot be steered
	send        func([][]byte) error // to its lane
	queuedBytes *atomic.Int64        // of the whole socket
	settled     chan struct{}        // is closed when it leaves the phase saving

	mu    sync.Mutex
	phase phase
	queue []wire.Steer

	// These are set until it has ended.
	out     *output
	cancel  context.CancelCauseFunc // ends the call to its model
	silence *time.Timer             // nil until it is steered

	// These are set once it has ended.
	wasStopped  bool // by an interrupt, or because the client left
	isCompleted bool
	isForgotten bool
	sequence    int
	required    []rawjson.Value
}

// lock takes the lock in any phase but saving.
func (t *target) lock() {
	if t.mu.Lock(); t.phase == saving {
		t.mu.Unlock()
		<-t.settled
		t.mu.Lock()
	}
}

// tell sends an event with the response's next number. If that fails the client has gone, and nobody is left to tell.
func (t *target) tell(e wire.SideEvent) {
	if t.out != nil {
		_ = t.out.Write(func(w *delta.Writer) { w.Interject(e.Type, e.Fields) })
		return
	}
	_ = t.send([][]byte{e.Numbered(t.sequence)})
	t.sequence++
}

// steer queues a steer or refuses it, and tells the client which. invalid is nil for a valid one.
func (t *target) steer(s wire.Steer, invalid *wire.Error) {
	t.lock()
	defer t.mu.Unlock()
	refusal := invalid
	if refusal == nil {
		refusal = t.refusalOf(s)
	}
	if refusal != nil {
		t.tell(s.Failed(refusal))
		return
	}
	s.ID = "steer_" + rand.Text()
	t.queue = append(t.queue, s)
	t.queuedBytes.Add(int64(len(s.Input)))
	if t.phase == generating && t.silence == nil {
		t.out.change((*delta.Writer).Steer)
		t.silence = time.AfterFunc(silenceCheck, t.stopIfSilent)
	}
	if t.tell(s.Accepted()); t.phase == awaiting {
		t.tell(s.Pending(t.required))
	}
}

func (t *target) refusalOf(s wire.Steer) *wire.Error {
	const instead = " Send the input in the next response.create."
	switch {
	case t.unsupported != "":
		return wire.Errorf(http.StatusBadRequest, wire.CodeCannotSteer, "%s cannot be steered."+instead, t.unsupported)
	case t.phase >= continued && t.isCompleted:
		return wire.Errorf(http.StatusBadRequest, wire.CodeAlreadyCompleted, "The response has completed."+instead)
	case t.phase >= continued:
		return wire.Errorf(http.StatusBadRequest, wire.CodeNotActive, "The response has ended."+instead)
	case len(t.queue) == maxSteers || t.queuedBytes.Load()+int64(len(s.Input)) > maxSteeredBytes:
		return wire.Errorf(http.StatusBadRequest, wire.CodeTooManySteers,
			"A response can have %d steers queued, and a socket %d bytes of them."+instead, maxSteers, maxSteeredBytes)
	}
	return nil
}

func (t *target) stopIfSilent() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.phase != generating {
		return
	}
	t.out.change(func(w *delta.Writer) {
		if w.StopBetweenItems() {
			t.cancel(errSteered)
		}
	})
	t.silence.Reset(silenceCheck)
}

// isSteered reports whether input is queued. A nil target has none.
func (t *target) isSteered() bool {
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.queue) > 0
}

// beginSaving leaves the response's output to its turn alone. Steers wait from now until settle.
func (t *target) beginSaving(wasStopped bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.phase, t.wasStopped = saving, wasStopped
	if t.silence != nil {
		t.silence.Stop()
	}
}

// settle follows the terminal event. It reports whether the queue is now claimed for a successor.
func (t *target) settle(status string, required []rawjson.Value) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer close(t.settled)
	t.sequence, t.isCompleted = t.out.writer.NextSequenceNumber(), status == wire.Completed
	t.out, t.cancel, t.phase = nil, nil, closed
	switch {
	case status == wire.Failed || t.wasStopped:
		t.giveBack(wire.Errorf(http.StatusBadRequest, wire.CodeNotActive, "The response failed or was interrupted, so nothing continues it with this input."))
	case len(required) > 0:
		t.phase, t.required = awaiting, required
		for _, s := range t.queue {
			t.tell(s.Pending(required))
		}
	case len(t.queue) > 0:
		t.phase = continued
	}
	return t.phase == continued
}

// claim returns the target if it awaits a request, which the caller is. It returns nil otherwise, or for a nil target.
func (t *target) claim() *target {
	if t == nil {
		return nil
	}
	t.lock()
	defer t.mu.Unlock()
	if t.phase != awaiting {
		return nil
	}
	t.phase = continued
	return t
}

func (t *target) queuedInput() (items []wire.Item) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.queue {
		for _, message := range s.Messages() {
			items = append(items, wire.Item{JSON: message})
		}
	}
	return items
}

// release ends the claim of a client's request. If that was not saved, the input waits for the client's next try.
func (t *target) release(wasSaved bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case wasSaved:
		t.empty()
	case t.isForgotten:
		t.giveBack(waitedTooLong())
	default:
		t.phase = awaiting
	}
}

// abandon ends the claim of a successor that was not saved. No request will try again, so the client gets the input back.
func (t *target) abandon(why string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.giveBack(wire.Errorf(http.StatusBadRequest, wire.CodeNoSuccessor, "%s", why))
}

// forget is for a target that no request can find any longer.
func (t *target) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isForgotten = true; t.phase == awaiting {
		t.giveBack(waitedTooLong())
	}
}

func waitedTooLong() *wire.Error {
	return wire.Errorf(http.StatusBadRequest, wire.CodeNotActive, "The response was not continued within the socket's next %d responses.", maxEndedTargets)
}

func (t *target) giveBack(why *wire.Error) {
	for _, s := range t.queue {
		t.tell(s.Failed(why))
	}
	t.empty()
}

func (t *target) empty() {
	for _, s := range t.queue {
		t.queuedBytes.Add(-int64(len(s.Input)))
	}
	t.phase, t.queue, t.required = closed, nil, nil
}
