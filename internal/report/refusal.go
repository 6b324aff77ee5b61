package report

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
)

const maxPath = 200

// Refusal is the report of a request, or of a socket's frame, that ended in an error outside any turn.
type Refusal struct {
	RequestName  RequestName
	Transport    string // "http" or "websocket"
	Method, Path string // The path has no query, which may hold a secret.
	KeyName      string
	Status       int
	Cause        *Cause
	Unlogged     int // refusals of its kind that got no line since the last one
}

// Log writes the refusal's line. withRefusals adds a message that may quote the request.
//
// The reference of the log is written from this list:
//   - msg="refused a request": The route or id is unknown, the body cannot be read, the upgrade failed, or a frame was
//     refused.
//   - method: The method of the request, or of the socket's handshake.
//   - path: Its path, up to 200 characters, and never its query.
//   - unlogged_before: The number of lines of this kind that were skipped since the last one.
func (r *Refusal) Log(logger *slog.Logger, withRefusals bool) {
	line := attrs{
		slog.String("transport", r.Transport), slog.String("method", cut(r.Method, maxName)), slog.String("path", cutWords(r.Path, maxPath)),
		slog.Int("status", r.Status),
	}
	line.text("key", r.KeyName)
	line.failure(r.Cause.revealed(withRefusals))
	line = append(line, slog.Int("unlogged_before", r.Unlogged), r.RequestName.Attr())
	logger.LogAttrs(context.Background(), slog.LevelWarn, "refused a request", line...)
}

// LogPanic writes the line for a panic. scrub must remove every key from a text.
//
// The reference of the log is written from this list:
//   - msg="panic": statefuld met a bug. That one request fails with a 500, and the others go on. Please report the `stack`.
//   - stack: The stack of the goroutine that panicked.
func LogPanic(logger *slog.Logger, name RequestName, caught *Panic, scrub func(string) string) {
	logger.Error("panic", slog.String("cause", cutWords(scrub(caught.Value), maxMessage)), name.Attr(), slog.String("stack", caught.Stack))
}

// KeyIn returns the key that a request came with, without its scheme.
func KeyIn(header http.Header) string {
	credentials := strings.TrimSpace(header.Get("Authorization"))
	return credentials[strings.LastIndexAny(credentials, " \t")+1:]
}

// WithoutKey removes from a text the key that a request came with.
func WithoutKey(header http.Header, text string) string {
	const shortestKey = 4 // A shorter one is a placeholder, and removing it would garble words.
	if key := KeyIn(header); len(key) >= shortestKey {
		return strings.NewReplacer(key, "[redacted]", url.QueryEscape(key), "[redacted]").Replace(text)
	}
	return text
}
