package endpoint

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/trace"
)

// Heads are the head of one call, and what the head of its reply says.
type Heads struct {
	Request http.Header
	Absence *Absence   // for a link; may be nil
	Tap     *trace.Tap // hears the reply; may be nil

	Server    string // the reply's header of that name
	RequestID string // the upstream's name for the call; may be empty
	// RateLimits are the reply's rate-limit headers, if they are about the client's
	// own account. Those of the operator's would tell it of other people's use.
	RateLimits http.Header
}

// maxRateLimitsSize bounds the bytes that are passed on. nginx fails a reply whose head is over 4 KiB.
const maxRateLimitsSize = 2 << 10

func (e *Endpoint) noteReply(heads *Heads, reply http.Header) {
	heads.Server = reply.Get("Server")
	heads.RequestID, heads.RateLimits = failure.RequestIDIn(reply), nil
	if !e.PassesClientsKey || e.hasOwnCredentials() {
		return
	}
	limits, size := http.Header{}, 0
	for name := range reply {
		if strings.HasPrefix(name, "X-Ratelimit-") || strings.HasPrefix(name, "Anthropic-Ratelimit-") {
			limits.Set(name, reply.Get(name))
			size += len(name) + len(": \r\n") + len(reply.Get(name))
		}
	}
	if size <= maxRateLimitsSize {
		heads.RateLimits = limits
	}
}

// hasOwnCredentials reports whether the operator has put a key in a header or in
// the URL. The upstream may go by that one, even where it gets the client's too.
func (e *Endpoint) hasOwnCredentials() bool {
	return baseurl.HasSecret(e.Base) || slices.ContainsFunc(slices.Collect(maps.Keys(e.Header)), baseurl.IsCredential)
}
