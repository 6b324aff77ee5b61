package turn

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/turn/outlet"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// An attempt is what one call to the upstream came to. A turn may make several.
type attempt struct {
	// Ending is how the answer ended. It holds what had arrived even if err is set.
	outlet.Ending
	// err is why there is no answer. It is a *failure.Upstream where the upstream
	// is to blame, whether it said so in its status or inside its stream.
	err error
	// shown says that an output item has reached the client. After that no other
	// attempt can take this one's place.
	shown bool

	target   upstream.Target
	route    string      // the model of the config file that was asked, by which the call is priced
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
func (t *turn) attempt(ctx context.Context, plan *upstream.Plan, out *outlet.Outlet) attempt {
	var a attempt
	began := time.Now()
	out.Restart()
	answer, err := plan.Call(ctx)
	a.untilStatus, a.target, a.route = time.Since(began), plan.Target(), t.Upstream.Internal().Route(plan)
	if err == nil {
		a.adapted = plan.Adapted()
		// After a panic the call must still be closed, and charged for.
		err = t.catch(func() error {
			t.sayChanges(note{Adapted: a.adapted, Dropped: plan.Dropped()})
			t.sayModel(a.target.Model)
			secrets := sync.OnceValue(t.toolSecrets)
			out.Expect(delta.StepOptions{Raise: answer.Raise, Origin: a.target.Origin, Inspect: func(events [][]byte) {
				scrubMCPEvents(events, secrets)
				t.noteFarLimits(events)
			}})
			return t.relay(answer, out)
		})
		answer.Close()
		a.untilEnd, a.sent = time.Since(began), answer.Sent()
	} else if f, refused := errors.AsType[*failure.Upstream](err); refused {
		a.sent = f.Sent
	}
	a.Ending, a.shown = out.Ending(), t.out.HasOutput()
	a.err = t.withoutToolSecrets(t.failureOf(err, a.Ending, answer))
	a.repairs, a.deltaBytes = a.Repairs, a.TextBytes
	a.usage, _ = wire.ReadUsage(rawjson.Value(a.Outcome).Get("usage"))
	return a
}

// failureOf returns why an attempt has no answer: the error of its call, or else one that
// the upstream sent inside its stream. answer is nil if the upstream did not accept the call.
func (t *turn) failureOf(err error, end outlet.Ending, answer *upstream.Stream) error {
	if answer == nil {
		return err
	}
	if f, failed := errors.AsType[*failure.Upstream](end.Err); failed && err == nil {
		err = t.Upstream.Internal().Scrub(answer, f)
	}
	if f, failed := errors.AsType[*failure.Upstream](err); failed {
		f.RequestID = cmp.Or(t.Upstream.Internal().RequestID(answer), f.RequestID)
	}
	return err
}

// relay passes an answer's events to an outlet until the answer has ended.
func (t *turn) relay(answer *upstream.Stream, out *outlet.Outlet) error {
	// The upstream has accepted the call, so the client can have response.created,
	// even where the answer itself goes to another outlet.
	if _, err := t.out.Push(); err != nil {
		return err
	}
	for {
		if err := answer.Wait(); err != nil {
			return err
		}
		if done, err := out.Write(answer.Write); done || err != nil {
			return err
		}
	}
}
