package state

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

var errReaderLost = errors.New("the reader's socket was lost")

// A testFlight is a flight, and the context of its turn.
type testFlight struct {
	*Flight
	turn context.Context
}

func (r *rig) startFlight(tenant, name, parent string, events ...string) testFlight {
	turn, cancel := context.WithCancelCause(r.Context())
	r.Cleanup(func() { cancel(nil) })
	f := testFlight{r.StartFlight(turn, FlightRequest{Tenant: tenant, Name: name, Parent: parent, Cancel: cancel}), turn}
	for _, event := range events {
		testkit.Must(r, f.Add(turn, [][]byte{[]byte(event)}))
	}
	return f
}

func (f testFlight) cut() testFlight {
	_ = f.Read(f.turn, func([][]byte) error { return errReaderLost }) // It returns errReaderLost.
	return f
}

// deliver ends a flight, and gives all of it to its first reader.
func (f testFlight) deliver(t *testing.T, responseID string) {
	f.End(responseID)
	testkit.Must(t, f.Read(f.turn, func([][]byte) error { return nil }))
}

func (r *rig) wantFlight(tenant, name string, after int, want string, wantErr error) {
	r.Helper()
	var got []string
	err := r.ReadFlight(r.Context(), tenant, name, after, func(events [][]byte) error {
		for _, event := range events {
			got = append(got, string(event))
		}
		return nil
	})
	if !errors.Is(err, wantErr) || strings.Join(got, " ") != want {
		r.Errorf("%s after %d has %.50q and %v, want %.50q and %v", name, after, got, err, want, wantErr)
	}
}

func inBubble(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) { test(open(t, "memory", Options{})) })
}

func TestAFlightIsItsTenantsAndRunsOnce(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"memory", testkit.NewRedis(t).URL} {
		owner := open(t, url, Options{})
		other := owner
		if owner.shared {
			other = owner.replica()
		}
		f := owner.startFlight("ann", "one", "", "a", "b").cut()
		other.wantFlight("bob", "one", 0, "", ErrNotFound)
		testkit.Must(t, other.CancelFlight(t.Context(), "bob", "one"))
		if other.startFlight("ann", "one", "").Flight != nil {
			t.Error("a request that came twice ran twice")
		}
		testkit.Must(t, f.Add(f.turn, [][]byte{[]byte("c")}))
		f.End("")
		other.wantFlight("ann", "one", 1, "b c", nil)

		other.wantFlight("ann", "late", 0, "", ErrNotFound)
		if owner.startFlight("ann", "late", "").Flight != nil {
			t.Error("a request ran after its sender was told that it would not")
		}
		owner.wantFlight("ann", "late", 0, "", ErrNotFound)

		f = owner.startFlight("ann", "two", "", "a")
		testkit.Must(t, other.CancelFlight(t.Context(), "ann", "two"))
		testkit.Eventually(t, "the turn ends", func() bool { return f.turn.Err() != nil })
		owner.wantFlight("ann", "two", 0, "", ErrGone)
	}
}

func TestAFlightGoesToRedisOnlyWhenItIsNeeded(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	private := open(t, redis.URL, Options{SessionOnly: true})
	private.startFlight("ann", "private", "", "a").cut().End("")
	private.wantFlight("ann", "private", 0, "a", nil)

	owner := open(t, redis.URL, Options{})
	owner.startFlight("ann", "whole", "", "a", "b").deliver(t, "")
	owner.startFlight("ann", "cut", "", "a", "b").cut().End("")
	fields := func(name string) string {
		return strings.TrimSpace(redis.CLI("hkeys", flightNameOf("ann", name).key()))
	}
	testkit.Eventually(t, "the cut flight is copied", func() bool { return strings.Contains(fields("cut"), logEndField) })
	if fields("whole") != ownerField || fields("private") != "" {
		t.Errorf("Redis has %q and %q", fields("whole"), fields("private"))
	}
	// Its socket had died in silence, so only the reader knows of the cut.
	other := owner.replica()
	other.wantFlight("ann", "whole", 1, "b", nil)
	testkit.Must(t, owner.CancelFlight(t.Context(), "ann", "whole"))
	testkit.Eventually(t, "the copy is removed", func() bool { return fields("whole") == ownerField })
	other.wantFlight("ann", "whole", 1, "", ErrGone)

	owner.startFlight("ann", "orphan", "", "a")
	testkit.Must(t, owner.Close())
	other.wantFlight("ann", "cut", 0, "a b", nil)
	other.wantFlight("ann", "orphan", 0, "", ErrGone)
}

func TestAFlightIsKeptForAWhile(t *testing.T) {
	inBubble(t, func(r *rig) {
		absent, read := r.startFlight("ann", "absent", "").cut(), r.startFlight("ann", "read", "")
		r.startFlight("ann", "ended", "", "a").deliver(r.T, "")
		r.startFlight("ann", "parent", "", "a").deliver(r.T, "resp_1")
		r.startFlight("bob", "child", "resp_1")
		r.wantFlight("ann", "parent", 0, "a", nil)
		r.startFlight("ann", "child", "resp_1")
		r.wantFlight("ann", "parent", 0, "", ErrGone)

		time.Sleep(flightPatience - time.Second)
		r.wantErr(nil, absent.turn.Err())
		time.Sleep(2 * time.Second)
		r.wantErr(ErrEnded, context.Cause(absent.turn))
		r.wantFlight("ann", "ended", 0, "", ErrGone)

		read.Hurry()
		r.wantErr(nil, read.turn.Err())
		r.wantErr(ErrEnded, context.Cause(read.cut().turn))
	})
}

func TestFlightsAreBoundedForEachTenantAndInAll(t *testing.T) {
	event := strings.Repeat("x", 100-eventPadding)
	for _, limits := range [][2]flightLoad{{{3, 1 << 20}, {5, 1 << 20}}, {{100, 300}, {100, 500}}} {
		inBubble(t, func(r *rig) {
			r.flights.tenantLimit, r.flights.limit = limits[0], limits[1]
			modest := r.startFlight("bob", "only", "", event).cut()
			oldest := r.startFlight("ann", "oldest", "", event).cut()
			for i := range 10 {
				r.startFlight("ann", fmt.Sprint(i), "", event).deliver(r.T, "")
			}
			r.wantErr(nil, oldest.turn.Err()) // What has been delivered goes first.
			for _, tenant := range []string{"ann", "eve"} {
				for i := range 10 {
					r.startFlight(tenant, fmt.Sprint("cut", i), "", event).cut()
					r.flights.mu.Lock()
					kept, all, size := r.flights.tenants[tenant].inOrder.Len(), len(r.flights.byName), r.flights.bytes
					r.flights.mu.Unlock()
					if kept > 3 || all > 5 || size > 500 {
						r.Fatalf("%s has %d of %d flights, with %d bytes", tenant, kept, all, size)
					}
				}
			}
			r.wantErr(ErrEnded, context.Cause(oldest.turn))
			r.wantErr(nil, modest.turn.Err())
			time.Sleep(flightPatience + time.Second)
			if !r.flights.isEmpty() || r.flights.bytes != 0 || len(r.flights.tenants) != 0 {
				r.Errorf("%d bytes are left", r.flights.bytes)
			}
		})
	}
}

func TestAFlightPastTheLimitIsReadWholeAtItsReadersPace(t *testing.T) {
	inBubble(t, func(r *rig) {
		const events, size = 20, maxUnsent / 2
		r.flights.tenantLimit.bytes = 3 * maxUnsent
		f := r.startFlight("ann", "long", "")
		go func() {
			for range events {
				r.wantErr(nil, f.Add(f.turn, [][]byte{make([]byte, size)}))
			}
			f.End("")
		}()
		read := 0
		r.wantErr(nil, f.Read(f.turn, func(events [][]byte) error {
			synctest.Wait()
			if read += len(events); r.flights.bytes > r.flights.tenantLimit.bytes {
				r.Errorf("it holds %d bytes", r.flights.bytes)
			}
			return nil
		}))
		if read != events {
			r.Errorf("%d events were read", read)
		}
		r.wantFlight("ann", "long", 0, "", ErrGone)
		r.wantFlight("ann", "long", events+1, "", ErrGone)
	})
}
