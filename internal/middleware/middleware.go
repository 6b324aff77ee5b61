// Package middleware finds out whether the middleware of a program that embeds
// statefuld has left a reply able to stream, or to become a socket.
package middleware

import (
	"net/http"

	"github.com/statefuld/statefuld/internal/wire"
)

const remedy = "Give each wrapper of the http.ResponseWriter the method Unwrap() http.ResponseWriter, " +
	"and keep statefuld out of http.TimeoutHandler and of other middleware that buffers replies."

// CheckStream returns an error if events cannot be flushed through w.
func CheckStream(w http.ResponseWriter) error {
	switch innermost(w).(type) {
	case http.Flusher, interface{ FlushError() error }:
		return nil
	}
	e := wire.Errorf(http.StatusNotImplemented, "streaming_unsupported", "statefuld cannot stream, because middleware in front of it hides Flush. "+remedy)
	e.NoRetry = true
	return e
}

// CheckSocket returns an error if the connection cannot be taken over through w.
func CheckSocket(w http.ResponseWriter) error {
	if _, ok := innermost(w).(http.Hijacker); ok {
		return nil
	}
	// On this status Codex goes on over HTTP at once.
	return wire.Errorf(http.StatusUpgradeRequired, "websocket_unsupported", "statefuld cannot open a WebSocket, because middleware in front of it hides Hijack. "+remedy)
}

// innermost goes past every wrapper that lets it. A wrapper's own Flush or Hijack
// proves nothing, since it can only pass the call on.
func innermost(w http.ResponseWriter) http.ResponseWriter {
	for {
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			return w
		}
		w = wrapper.Unwrap()
	}
}
