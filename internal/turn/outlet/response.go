package outlet

import (
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// The methods in this file change or read the response, and send nothing.

// Restart forgets the answer of an earlier attempt, if there was one.
func (o *Outlet) Restart() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream.Restart()
}

// Expect tells the outlet how to raise the calls of the answer that is about to
// come, and how to mark its reasoning.
func (o *Outlet) Expect(raise func(call []byte) []byte, origin string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.raise = raise
	o.stream.MarkOrigin(origin)
}

// FindApprovalsWith tells the outlet how to find the client's id for an earlier approval request.
func (o *Outlet) FindApprovalsWith(find func(upstreamID string) string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream.Internal().FindApprovalsWith(find)
}

// SetResponse replaces the fields that the response has in the events that follow.
func (o *Outlet) SetResponse(response []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream.Internal().SetResponse(response)
}

// SetUsage replaces the usage that the upstream reported.
func (o *Outlet) SetUsage(usage []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream.Internal().SetUsage(usage)
}

// SetEndTurn replaces the end_turn that the upstream reported.
func (o *Outlet) SetEndTurn(ends bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream.Internal().SetEndTurn(ends)
}

// LeadWith has the output start with an item of statefuld's own.
func (o *Outlet) LeadWith(item []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream.Internal().LeadWith(item)
}

// Interrupt ends the response with the items that it has finished.
func (o *Outlet) Interrupt() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream.Interrupt()
}

// Fail ends the response as failed.
func (o *Outlet) Fail(f wire.Failure) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream.Fail(f.Code, f.Message)
}

// HasOutput reports whether an output item has gone out.
func (o *Outlet) HasOutput() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stream.HasOutput()
}

// An Ending is how a stream ended, and when. The stored response and the
// terminal event are both made from it, so that they agree.
type Ending struct {
	delta.Result
	At time.Time
}

// IncompleteReason is empty unless the response is incomplete.
func (e Ending) IncompleteReason() string {
	return rawjson.Value(e.Outcome).Get("incomplete_details", "reason").Str()
}

// Ending returns the response as it stands now.
func (o *Outlet) Ending() Ending {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	return Ending{o.stream.Result(now), now}
}
