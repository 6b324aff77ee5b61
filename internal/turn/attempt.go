package turn

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// An attempt is what one call to the upstream came to. A turn may make several.
type attempt struct {
	// ending is how the answer ended. It holds what had arrived even if err is set.
	ending
	// err is why there is no answer. It is a *failure.Upstream where the upstream
	// is to blame, whether it said so in its status or inside its stream.
	err error
	// shown says that an output item has reached the client. After that no other
	// attempt can take this one's place.
	shown bool

	target   upstream.Target
	usage    *wire.Usage // nil if the upstream reported none
	estimate *wire.Usage // a guess at it, if the upstream accepted the request and reported none
	repairs  []string
	adapted  []string // the adaptations in the request, if the upstream accepted it
	sent     int64    // bytes of the request, if the upstream accepted or refused it

	deltaBytes int // of the text that had arrived; counted only for a key with a budget

	untilStatus time.Duration
	untilEnd    time.Duration // 0 if the upstream did not accept the request
}

func (a attempt) accepted() bool { return a.untilEnd > 0 }

// overflowed reports whether the call failed for its size, in a way that leaves room for another.
func (a attempt) overflowed() bool {
	f, upstreamFailed := errors.AsType[*failure.Upstream](a.err)
	return upstreamFailed && !a.shown && (f.Kind == failure.Overflow || f.Status == http.StatusRequestEntityTooLarge)
}

// usage sums up what the turn's calls have used. It is nil if none has reported any.
func (t *turn) usage() (sum *wire.Usage) {
	for _, a := range t.attempts {
		sum = sum.Plus(a.usage)
	}
	return sum
}

// attempt calls the upstream once, and passes its answer to an outlet. Whatever
// happens, it does not end the client's stream: that is left to the caller,
// which may prefer to try again.
func (t *turn) attempt(ctx context.Context, plan *upstream.Plan, out *outlet) attempt {
	var a attempt
	began := time.Now()
	out.restart()
	answer, err := plan.Call(ctx)
	a.untilStatus, a.target = time.Since(began), plan.Target()
	if err == nil {
		a.adapted = plan.Adapted()
		// After a panic the call must still be closed, and charged for.
		err = t.catch(func() error {
			t.sayChanges(note{Adapted: a.adapted, Dropped: plan.Dropped()})
			t.sayModel(a.target.Model)
			out.expect(answer.Raise, a.target.Origin)
			return t.relay(answer, out, &a)
		})
		answer.Close()
		a.untilEnd, a.sent, a.repairs = time.Since(began), answer.Sent(), answer.Repairs()
	} else if f, refused := errors.AsType[*failure.Upstream](err); refused {
		a.sent = f.Sent
	}
	a.ending, a.shown = out.ending(), t.out.hasOutput()
	a.err = err
	if f, failed := errors.AsType[*failure.Upstream](a.Err); failed && err == nil {
		a.err = f.Scrubbed(answer.Scrub)
	}
	if f, failed := errors.AsType[*failure.Upstream](a.err); failed && answer != nil && answer.RequestID() != "" {
		f.RequestID = answer.RequestID()
	}
	a.repairs = append(a.repairs, a.Repairs...)
	a.usage, _ = wire.ReadUsage(rawjson.Value(a.Outcome).Get("usage"))
	return a
}

// relay passes an answer's events to an outlet until the answer has ended.
func (t *turn) relay(answer *upstream.Stream, out *outlet, a *attempt) error {
	// The upstream has accepted the call, so the client can have response.created,
	// even where the answer itself goes to another outlet.
	if err := t.out.push(); err != nil {
		return err
	}
	for !out.stream.Done() {
		events, err := answer.Next()
		if errors.Is(err, io.EOF) {
			return out.end()
		}
		if err != nil {
			return err
		}
		t.noteDeltas(a, events)
		t.noteFarLimits(events)
		if err := out.push(events...); err != nil {
			return err
		}
	}
	return nil
}
