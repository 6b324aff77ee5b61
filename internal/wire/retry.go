package wire

import (
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// ShouldRetry is the header that the official SDKs put before their own rules for trying again.
const ShouldRetry = "X-Should-Retry"

// InviteRetry has an error tell clients to try again, whatever its status.
func InviteRetry(e *Error) { e.invitesRetry = true }

// RetryHeader returns the headers that tell a client whether to try again, and when.
func RetryHeader(e *Error) http.Header {
	header := http.Header{}
	if e.RetryAfter > 0 {
		header.Set("Retry-After", roundUp(e.RetryAfter, time.Second))
		header.Set("Retry-After-Ms", roundUp(e.RetryAfter, time.Millisecond))
	}
	if e.NoRetry || e.invitesRetry {
		header.Set(ShouldRetry, strconv.FormatBool(!e.NoRetry))
	}
	return header
}

func roundUp(d, unit time.Duration) string {
	return strconv.FormatFloat(math.Ceil(float64(d)/float64(unit)), 'f', 0, 64)
}

// HeaderOfFrame returns the headers that an error frame carries, since a socket has none for each turn.
func HeaderOfFrame(frame rawjson.Value) http.Header {
	header := http.Header{}
	for _, m := range frame.Get("headers").Object() {
		header.Set(m.Name, m.Value.Str())
	}
	return header
}

func headerForFrame(header http.Header) rawjson.Value {
	var object rawjson.Object
	for _, name := range slices.Sorted(maps.Keys(header)) {
		object = append(object, rawjson.Text(strings.ToLower(name), header.Get(name)))
	}
	return object.Raw()
}
