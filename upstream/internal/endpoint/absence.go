package endpoint

import "time"

// noticeableAbsence is longer than a change of network takes, which nobody needs to be told of.
const noticeableAbsence = 4 * time.Second

// An Absence tells of a link that has been down for long enough to be noticed.
// It is for one goroutine. A nil Absence does nothing.
type Absence struct {
	tell  func()
	timer *time.Timer // nil while the link is up
	told  chan struct{}
}

// NewAbsence returns an Absence that calls tell on another goroutine, or nil if tell is nil.
func NewAbsence(tell func()) *Absence {
	if tell == nil {
		return nil
	}
	return &Absence{tell: tell}
}

// Begin says that the link is down, or still is.
func (a *Absence) Begin() {
	if a == nil || a.timer != nil {
		return
	}
	a.told = make(chan struct{})
	a.timer = time.AfterFunc(noticeableAbsence, func() {
		defer close(a.told)
		a.tell()
	})
}

// End says that the link is up, or is no longer waited for. It waits for a call of tell that has begun.
func (a *Absence) End() {
	if a == nil || a.timer == nil {
		return
	}
	if !a.timer.Stop() {
		<-a.told
	}
	a.timer = nil
}
