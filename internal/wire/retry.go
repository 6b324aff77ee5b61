package wire

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"regexp"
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

// retryHint is how clients find a delay in a message. They take the first match.
var retryHint = regexp.MustCompile(`(?i)try again in\s*(\d+(?:\.\d+)?)\s*(ms|s)`)

// WithRetryHint says how long to wait in the message, since an event has no
// headers. Another delay in it is reworded, so that a client does not take that one.
func WithRetryHint(message string, delay time.Duration) string {
	if hint := retryHint.FindStringSubmatch(message); hint != nil {
		if said, _ := time.ParseDuration(hint[1] + strings.ToLower(hint[2])); said == delay {
			return message
		}
	}
	seconds := strconv.FormatFloat(float64(delay.Milliseconds())/1000, 'f', -1, 64)
	return fmt.Sprintf("%s (Please try again in %ss.)", retryHint.ReplaceAllString(message, "retry after ${1} ${2}"), seconds)
}
