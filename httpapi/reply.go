package httpapi

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const (
	writeSize        = 64 << 10        // what a client must take within the stall timeout
	lastWriteTimeout = 2 * time.Second // what it gets in place of that timeout, once its request has been ended
)

// control goes past echo's writer, whose Flush hides errors.
func (r *request) control() *http.ResponseController {
	return http.NewResponseController(r.Response().Writer)
}

// passingLimits returns the function that takes the rate-limit headers of each call to an
// upstream. The reply will have the last ones before it begins, which a keepalive may cause.
func (r *request) passingLimits() func(http.Header) {
	var latest atomic.Pointer[http.Header]
	latest.Store(&http.Header{})
	reply := r.Response()
	reply.Before(func() { maps.Copy(reply.Header(), *latest.Load()) })
	return func(limits http.Header) { latest.Store(&limits) }
}

// write sends bytes at once, and gives up on a client that takes none.
func (r *request) write(p []byte) error {
	control := r.control()
	// This fails only where there is no network connection, and so no stall.
	allow := func(d time.Duration) { _ = control.SetWriteDeadline(time.Now().Add(d)) }
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }() // On HTTP/2, a deadline that is left would fire in the silence that follows.
	defer context.AfterFunc(r.ctx, func() { allow(lastWriteTimeout) })()
	for piece := range slices.Chunk(p, writeSize) {
		allow(stallTimeout)
		if r.ctx.Err() != nil {
			allow(lastWriteTimeout)
		}
		if _, err := r.Response().Write(piece); err != nil {
			return err
		}
	}
	// Behind middleware that cannot flush, a plain reply goes out when the handler returns. A stream was refused before it began.
	if err := control.Flush(); !errors.Is(err, http.ErrNotSupported) {
		return err
	}
	return nil
}

// sendEvents writes events as SSE, after the headers if these are the first.
func (r *request) sendEvents(events [][]byte) error {
	if !r.Response().Committed {
		h := r.Response().Header()
		h.Set("Content-Type", "text/event-stream")
		h.Set("Cache-Control", "no-cache")
		h.Set("X-Accel-Buffering", "no") // or nginx holds the deltas back
		r.Response().WriteHeader(http.StatusOK)
	}
	b := r.sse[:0]
	for _, event := range events {
		b = append(append(b, "event: "...), rawjson.Value(event).Get("type").Text()...)
		b = append(append(append(b, "\ndata: "...), event...), "\n\n"...)
	}
	r.sse = b
	return r.write(b)
}
