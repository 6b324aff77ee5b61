package ws

import (
	"net/http"

	"github.com/statefuld/statefuld/internal/wire"
)

const remedy = "Give each wrapper of the http.ResponseWriter the method Unwrap() http.ResponseWriter, " +
	"and keep statefuld out of http.TimeoutHandler and of other middleware that buffers replies."

// CheckStream returns an error if middleware keeps events from being flushed through w.
// It is for a server that also streams over HTTP. [Serve] checks by itself what a socket needs.
func CheckStream(w http.ResponseWriter) error {
	switch innermost(w).(type) {
	case http.Flusher, interface{ FlushError() error }:
		return nil
	}
	e := wire.Errorf(http.StatusNotImplemented, "streaming_unsupported", "statefuld cannot stream, because middleware in front of it hides Flush. "+remedy)
	e.NoRetry = true
	return e
}

// checkSocket returns an error if middleware keeps the connection from being taken over through w.
func checkSocket(w http.ResponseWriter) error {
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
