package report

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

const (
	// A failure is a repeat if one of its kind came within foldWindow before it.
	foldWindow    = time.Hour
	maxEarlierIDs = 30
)

// Line is what is kept of a turn, to be shown, or of a failure and its repeats. It
// holds no content and no key. Its JSON is how a failure is stored.
type Line struct {
	Time      time.Time     `json:"time"`       // when the turn ended
	RequestID string        `json:"request_id"` // as the client was shown it; it opens nothing
	KeyName   string        `json:"key,omitempty"`
	Tenant    string        `json:"tenant"`
	Model     string        `json:"model,omitempty"`
	Upstream  string        `json:"upstream,omitempty"`
	Outcome   string        `json:"outcome"`
	Took      time.Duration `json:"took"`
	Failure
	Fallback *Fallback `json:"fallback,omitempty"` // nil unless the turn went to one

	Usage      *wire.Usage `json:"-"` // nil if no call reported any
	Adapted    []string    `json:"-"`
	Incomplete string      `json:"-"` // the reason, if the answer is

	// Series names a failure and its repeats on one replica. All the fields above are of the latest.
	Series     string    `json:"series"`
	Repeats    int       `json:"repeats,omitempty"`
	Since      time.Time `json:"since"`                 // when the first ended
	EarlierIDs []string  `json:"earlier_ids,omitempty"` // some request ids of the others, newest first
}

// Fallback says why another model stood in for the one that was asked for.
type Fallback struct {
	From     string  `json:"from,omitempty"`
	Upstream string  `json:"upstream,omitempty"`
	Because  Failure `json:"because,omitzero"` // zero if this turn did not call the model
	IsFar    bool    `json:"far,omitempty"`    // the far side of a link chose the fallback
}

// Failed reports whether the turn failed or was refused.
func (l Line) Failed() bool { return l.Fault != "" }

// IsAlarming reports whether the turn failed for a reason that its client cannot mend.
func (l Line) IsAlarming() bool { return l.Failed() && l.Fault != ClientsFault }

// Count is the number of turns that the line stands for.
func (l Line) Count() int { return l.Repeats + 1 }

func (r *Turn) line() Line {
	line := Line{
		Time: r.Ended, RequestID: r.RequestName.RequestID, KeyName: r.KeyName, Tenant: r.Tenant, Model: cut(r.Model, maxName), Upstream: r.Upstream,
		Outcome: r.Outcome, Took: r.Took, Failure: r.Cause.failure(), Fallback: r.fallback(),
		Usage: r.Usage, Adapted: r.Adapted, Incomplete: cut(r.IncompleteReason, maxName), Since: r.Ended,
	}
	if line.Failed() {
		line.Series = rand.Text()
	}
	return line
}

// fallback returns nil unless a fallback answered some of the turn, or was the last to be asked.
func (r *Turn) fallback() *Fallback {
	for i, call := range r.Calls {
		if !call.IsFallback || !call.Accepted && i < len(r.Calls)-1 {
			continue
		}
		for _, before := range slices.Backward(r.Calls[:i]) {
			if !before.IsFallback && before.Cause != nil {
				return &Fallback{From: cut(before.Model, maxName), Upstream: before.Upstream, Because: before.Cause.failure()}
			}
		}
		return &Fallback{From: cut(r.AskedModel, maxName), IsFar: call.Model != call.Route}
	}
	return nil
}

// repeats reports whether a line is the same failure as an earlier one of its shelf.
func (l Line) repeats(earlier Line) bool {
	if l.Fault == ClientsFault && cmp.Or(l.Trouble, badRequest) == badRequest && l.Message != earlier.Message {
		return false // Only the message tells one mistake from another.
	}
	return l.Failed() && l.Fault == earlier.Fault && l.Trouble == earlier.Trouble && l.Status == earlier.Status &&
		l.Model == earlier.Model && l.Upstream == earlier.Upstream && (l.Fallback == nil) == (earlier.Fallback == nil) &&
		l.Since.Sub(earlier.Time) < foldWindow
}

// after returns a line that also stands for an earlier one.
func (l Line) after(earlier Line) Line {
	l.Series, l.Repeats = earlier.Series, l.Repeats+earlier.Count()
	if earlier.Since.Before(l.Since) {
		l.Since = earlier.Since
	}
	// The turns of one socket share a request id.
	ids := slices.Compact(slices.Concat([]string{l.RequestID}, l.EarlierIDs, []string{earlier.RequestID}, earlier.EarlierIDs))[1:]
	l.EarlierIDs = ids[:min(len(ids), maxEarlierIDs)]
	return l
}
