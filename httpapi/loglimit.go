package httpapi

import (
	"sync"
	"time"
)

const (
	logPeriod         = 10 * time.Second
	subjectsPerPeriod = 10
)

// A logLimit bounds the lines about something that may happen to every request.
// Each subject gets one line in a period, and only so many subjects do. The zero
// value is ready, and it is safe for concurrent use.
type logLimit struct {
	mu       sync.Mutex
	began    time.Time       // of the period
	logged   map[string]bool // the subjects of this period
	unlogged int             // occurrences since the last line
}

// admit reports whether a subject gets a line, and how many occurrences before it got none.
func (l *logLimit) admit(now time.Time, subject string) (isNew bool, unlogged int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.began) >= logPeriod {
		l.began, l.logged = now, map[string]bool{}
	}
	if l.logged[subject] || len(l.logged) == subjectsPerPeriod {
		l.unlogged++
		return false, 0
	}
	l.logged[subject] = true
	unlogged, l.unlogged = l.unlogged, 0
	return true, unlogged
}
