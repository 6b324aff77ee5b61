package failure

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"

	"github.com/statefuld/statefuld/internal/wire"
)

// ReadReply classifies an HTTP reply that is not a success. body is as much of
// it as has arrived.
func ReadReply(status int, header http.Header, body []byte) *Upstream {
	if status < http.StatusBadRequest {
		// The query of a redirect's target may hold a key.
		to, _, _ := strings.Cut(header.Get("Location"), "?")
		f := Newf(Broken, "The upstream answered %d and points to %q.", status, to).With(wire.HintBaseURL)
		f.Status = status
		return f
	}
	// Some servers frame even a refusal as an event.
	if data, framed := bytes.CutPrefix(bytes.TrimSpace(body), []byte("data:")); framed {
		body, _, _ = bytes.Cut(data, []byte("\n"))
	}
	f := read(status, header, body)
	f.RequestID = cmp.Or(RequestIDIn(header), f.RequestID)
	return f
}

// ReadPage classifies a success whose body is no event stream, such as a web page.
func ReadPage(start []byte) *Upstream {
	f := Read(0, start)
	f.Message = "The upstream answered with no event stream. It said: " + f.Message
	return f.With(wire.HintBaseURL)
}

// requestIDHeaders are where vendors name a call. Those of gateways come last.
var requestIDHeaders = []string{
	"X-Request-Id", "Request-Id", "X-Amzn-Requestid", "Apim-Request-Id", "X-Ms-Request-Id",
	"Mistral-Correlation-Id", "X-Ds-Trace-Id", "X-Generation-Id", "X-Litellm-Call-Id", "Cf-Ray",
}

// RequestIDIn returns the upstream's name for a call, or "" if its reply gives none.
func RequestIDIn(header http.Header) string {
	for _, name := range requestIDHeaders {
		if id := header.Get(name); id != "" {
			return id
		}
	}
	return ""
}
