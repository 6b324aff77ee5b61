package turn

import (
	"cmp"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

func TestCodexOutlastsADrainAndIsThenStopped(t *testing.T) {
	const firstHold, laterHold = time.Second, 20 * time.Second
	r := newRig(t, upstream.Options{})
	synctest.Test(t, func(t *testing.T) {
		call := r.call(`{"model":"m","input":"go","stream":true}`)
		call.Header, call.Drained = http.Header{"Originator": {"codex_exec"}}, make(chan struct{})
		began := time.Now()
		for _, delay := range []time.Duration{2, 5, 15, 40, 0} {
			asked := time.Now()
			r.events = nil
			_, err := r.Run(t.Context(), call)
			testkit.Must(t, cmp.Or(err, r.events.Check(false)))
			if held := time.Since(asked); held > laterHold || asked.Equal(began) && held != firstHold {
				t.Errorf("a try was held for %v", held)
			}
			if delay == 0 {
				wantFailure(t, r.events, codex.CodeStop, "shutting down")
			} else {
				wantFailure(t, r.events, wire.CodeRateLimit, fmt.Sprintf("in %ds", delay))
			}
			time.Sleep(delay * time.Second)
		}
		if time.Since(began) <= 2*time.Minute || r.up.Last().N != 0 {
			t.Errorf("it was stopped after %v, and %d calls", time.Since(began), r.up.Last().N)
		}
	})
}
