package httpapi

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

// This file bounds the bytes that all of a server's requests hold at once.

const (
	// The last eighth of a room is kept for small requests, which are those of
	// up to a 128th of it. Large uploads therefore never stop ordinary turns.
	reserveShare, smallShare = 8, 128

	// readSize is the most that is read before it is counted.
	readSize = 64 << 10

	retryAfter = 2 * time.Second
)

// errNoRoom is the cause of every refusal.
var errNoRoom = errors.New("the room for requests in flight is full")

// room is the bytes that requests may hold. It is safe for concurrent use.
type room struct {
	limit int64

	mu   sync.Mutex // guards the claims too
	used int64
}

// newRoom returns a room of limit bytes.
func newRoom(limit int64) *room { return &room{limit: limit} }

// claim is one request's part of a room. It is safe for concurrent use.
type claim struct {
	room    *room
	held    int64
	holders int
}

// Claim returns an empty claim, which its caller must release.
func (r *room) Claim() *claim { return &claim{room: r, holders: 1} }

// Take adds n bytes to the claim, or returns the error for the client. It never
// waits, and never refuses a request that is alone.
//
// A claim that is refused loses all that it held in the same step. So when large
// requests compete, each refusal makes room for the rest, and one always finishes.
func (c *claim) Take(n int64) error {
	r := c.room
	r.mu.Lock()
	defer r.mu.Unlock()
	ceiling := r.limit
	if c.held+n > r.limit/smallShare {
		ceiling -= r.limit / reserveShare
	}
	if others := r.used - c.held; others > 0 && r.used+n > ceiling {
		r.used, c.held = others, 0
		return r.refusal(others)
	}
	r.used += n
	c.held += n
	return nil
}

func (r *room) refusal(others int64) error {
	e := wire.Errorf(http.StatusServiceUnavailable, "server_busy", "statefuld has no room for this request beside those that it is serving. Send the request again.")
	e.RetryAfter = retryAfter
	return e.With(wire.HintInFlightLimit).Because(fmt.Errorf("%w: others hold %d of %d bytes", errNoRoom, others, r.limit))
}

// Return gives back n bytes that the request no longer needs.
func (c *claim) Return(n int64) {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	n = min(n, c.held) // After a refusal, the claim holds nothing.
	c.room.used -= n
	c.held -= n
}

// Retain makes the claim last until one more call of Release.
func (c *claim) Retain() {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	c.holders++
}

// Release gives back the whole claim, unless it is still retained.
func (c *claim) Release() {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	c.holders--
	if c.holders == 0 {
		c.room.used -= c.held
		c.held = 0
	}
}

// Meter returns a reader that takes what it reads from source. Bytes count as they
// arrive, so a length that is only declared holds nothing.
func (c *claim) Meter(source io.Reader) io.Reader { return &meter{claim: c, source: source} }

type meter struct {
	claim  *claim
	source io.Reader
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.source.Read(p[:min(len(p), readSize)])
	if n == 0 {
		return 0, err
	}
	if refusal := m.claim.Take(int64(n)); refusal != nil {
		return n, refusal
	}
	return n, err
}
