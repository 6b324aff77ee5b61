package turn

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestAKeepaliveFollowsAWholeIntervalOfSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var seconds []float64
		out := newOutput(delta.Options{}, func([][]byte) error {
			seconds = append(seconds, time.Since(began).Seconds())
			return nil
		})
		stop := out.keepAlive(10*time.Second, func(send func() error) error { return send() })
		time.Sleep(17 * time.Second)
		testkit.Must(t, out.Write((*delta.Writer).Restate))
		time.Sleep(25 * time.Second)
		stop()
		if want := []float64{10, 17, 27, 37}; !slices.Equal(seconds, want) {
			t.Errorf("events were sent at %v seconds, want %v", seconds, want)
		}
	})
}
