package trace

import (
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	maxBody = 4 << 20 // what is kept of a request, of a reply, and of the answer in it
	maxPart = 1 << 20 // what is kept of one field or item
)

// A Tap listens to one call. It is for one goroutine, and its methods do nothing on a nil one.
// It copies only the reply, since the other bytes never change.
type Tap struct {
	Request    *rawjson.Body // nil if none was sent
	IsLink     bool          // Request is all that the far side was to read, and not only what it lacked
	Adapted    []string      // of this call's request, even if that was refused
	IsFallback bool
	KeyNumber  int // of the call's key, if its upstream has several
	Status     int
	Answer     []rawjson.Value

	// These hold the secrets that the request or the reply may quote.
	Keys    []string
	Fields  rawjson.Object
	Context []wire.Item

	began      time.Time
	firstByte  time.Duration
	head, tail []byte // of the reply, whose middle is given up if it is long
	heard      int
}

// NewTap returns the tap of a call that begins now.
func NewTap() *Tap { return &Tap{began: time.Now()} }

// HearStatus notes the status of the reply.
func (t *Tap) HearStatus(status int) {
	if t != nil {
		t.Status = status
	}
}

// Hear notes the next bytes of the reply's body.
func (t *Tap) Hear(p []byte) {
	const half = maxBody / 2
	if t == nil || len(p) == 0 {
		return
	}
	if t.heard == 0 {
		t.firstByte = time.Since(t.began)
	}
	t.heard += len(p)
	n := min(len(p), half-len(t.head))
	t.head, p = append(t.head, p[:n]...), p[n:]
	t.tail = lastOf(append(t.tail, lastOf(p, half)...), half)
}

// HearEvents is [Tap.Hear] for the messages of a socket, each of which becomes a line.
func (t *Tap) HearEvents(events [][]byte) {
	if t == nil {
		return
	}
	for _, event := range events {
		t.Hear(event)
		t.Hear([]byte{'\n'})
	}
}

func lastOf(p []byte, n int) []byte { return p[max(0, len(p)-n):] }

// reply returns what was kept of the reply, and how many bytes were not.
func (t *Tap) reply() (text string, missing int) {
	if missing = t.heard - len(t.head) - len(t.tail); missing > 0 {
		return joinCut(t.head, t.tail), missing
	}
	return string(t.head) + string(t.tail), 0
}

func (t *Tap) keptSize() int64 {
	var answer, request int64
	for _, item := range t.Answer {
		answer += int64(len(item))
	}
	if t.Request != nil {
		request = t.Request.Len()
	}
	return min(request, maxBody) + min(answer, maxBody) + int64(len(t.head)+len(t.tail))
}
