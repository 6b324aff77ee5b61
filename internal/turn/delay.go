package turn

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
)

// askedDelay returns the wait that a failure itself names, or 0. A spent quota
// lasts until it is renewed, whatever shorter delay came with it.
func askedDelay(err error) time.Duration {
	if f, ok := errors.AsType[*failure.Upstream](err); ok {
		untilReset := time.Until(f.ResetsAt)
		if untilReset > 0 && (f.Delay == 0 || f.Kind == failure.QuotaSpent) {
			return untilReset
		}
		return f.Delay
	}
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return e.RetryAfter
	}
	return 0
}

// retryHint is how clients find a delay in a message. They take the first match.
var retryHint = regexp.MustCompile(`(?i)try again in\s*(\d+(?:\.\d+)?)\s*(ms|s)`)

// withRetryHint says how long to wait in the message, since an event has no
// headers. Another delay in it is reworded, so that a client does not take that one.
func withRetryHint(message string, delay time.Duration) string {
	if hint := retryHint.FindStringSubmatch(message); hint != nil {
		if said, _ := time.ParseDuration(hint[1] + strings.ToLower(hint[2])); said == delay {
			return message
		}
	}
	seconds := strconv.FormatFloat(float64(delay.Milliseconds())/1000, 'f', -1, 64)
	return fmt.Sprintf("%s (Please try again in %ss.)", retryHint.ReplaceAllString(message, "retry after ${1} ${2}"), seconds)
}
