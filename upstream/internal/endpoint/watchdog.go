package endpoint

import (
	"sync"
	"time"
)

// A watchdog calls a function when a wait for the upstream has taken too long.
//
// There is a wait for every token, and setting a timer may wake another thread. So the timer
// is left running from one wait to the next, and is set again only if it rings too early.
type watchdog struct {
	expire func()

	mu      sync.Mutex
	timer   *time.Timer
	ringsAt time.Time // zero if the timer is not running
	due     time.Time // zero between waits
}

// begin starts a wait that may last until due.
func (w *watchdog) begin(due time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.due = due; w.ringsAt.IsZero() || due.Before(w.ringsAt) {
		w.setTimer()
	}
}

// end ends a wait that another is likely to follow.
func (w *watchdog) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due = time.Time{}
}

// stop ends any wait, and stops the timer.
func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due, w.ringsAt = time.Time{}, time.Time{}
	if w.timer != nil {
		w.timer.Stop()
	}
}

func (w *watchdog) setTimer() {
	if w.ringsAt = w.due; w.timer == nil {
		w.timer = time.AfterFunc(time.Until(w.due), w.ring)
	} else {
		w.timer.Reset(time.Until(w.due))
	}
}

func (w *watchdog) ring() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch w.ringsAt = (time.Time{}); {
	case w.due.IsZero():
	case time.Now().Before(w.due):
		w.setTimer()
	default:
		w.expire()
	}
}
