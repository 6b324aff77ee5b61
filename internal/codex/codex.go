// Package codex knows Codex's habits: how its requests are told from others, what
// makes it retry or stop, and how it shows a budget. Codex has a person behind it,
// so statefuld does some things for it alone.
package codex

import (
	"cmp"
	"net/http"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Is reports whether a request comes from Codex. Every front end of Codex sends
// the Originator header, each with its own name as the value.
func Is(header http.Header) bool { return len(header["Originator"]) > 0 }

// Thread returns Codex's id for the thread that a request belongs to, or "". It
// stays the same when Codex reconnects and uploads its history afresh.
func Thread(header http.Header, fields rawjson.Object) string {
	if !Is(header) {
		return ""
	}
	return cmp.Or(header.Get("Thread-Id"), fields.Get("client_metadata").Get("thread_id").Str(), header.Get("Session-Id"), header.Get("Session_id"))
}

// IsCompaction reports whether Codex is asking for a summary of its thread. A
// socket has headers only once, so there the turn's metadata is in the request.
func IsCompaction(header http.Header, fields rawjson.Object) bool {
	const name = "x-codex-turn-metadata"
	metadata := cmp.Or(fields.Get("client_metadata").Get(name).Str(), header.Get(name))
	return Is(header) && rawjson.Value(metadata).Get("request_kind").Str() == "compaction"
}
