package turn

import (
	"time"

	"github.com/statefuld/statefuld/delta"
)

// tellOfOutage gives a notice that the link is down, if the response has a place for one just now.
// It runs beside the turn's goroutine, as the keepalives do.
func (t *turn) tellOfOutage() {
	// A failure needs no handling here: the transport ends the turn of a client that has gone.
	_ = t.catch(func() error {
		return t.out.Write(func(w *delta.Writer) {
			if notice := t.policy.OutageNotice(w.Result(time.Time{}).Output); notice != nil && w.IsBetweenItems() {
				w.Add(notice)
			}
		})
	})
}
