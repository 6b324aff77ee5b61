package endpoint

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestWatchdogExpiresOnlyWhenAWaitIsDue(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		pause, last time.Duration // after a first wait that may take 10 s, and takes 1 s
	}{
		"due after the timer rings":  {last: 20 * s},
		"due before the timer rings": {last: 2 * s},
		"the timer rings in a pause": {pause: 30 * s, last: 5 * s},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				expired := make(chan time.Time, 2)
				w := &watchdog{expire: func() { expired <- time.Now() }}
				w.begin(time.Now().Add(10 * s))
				time.Sleep(s)
				w.end()
				time.Sleep(c.pause)
				due := time.Now().Add(c.last)
				w.begin(due)
				if at := <-expired; !at.Equal(due) {
					t.Errorf("it expired at %v, want %v", at, due)
				}
			})
		})
	}
}

func TestStoppedWatchdogRestsUntilTheNextWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expired := make(chan time.Time, 2)
		w := &watchdog{expire: func() { expired <- time.Now() }}
		w.begin(time.Now().Add(time.Second))
		w.stop()
		time.Sleep(time.Minute)
		due := time.Now().Add(time.Second)
		w.begin(due)
		if at := <-expired; !at.Equal(due) {
			t.Errorf("it expired at %v, want %v", at, due)
		}
	})
}
