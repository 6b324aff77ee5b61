package failure

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
	"time"
)

var (
	// waitWords find "try again in 1m30s", "retry in 30.5s" and "retry after 6 seconds".
	waitWords = regexp.MustCompile(`(?i)(?:try again|retry(?:ing)?|wait)(?: in| after| for)? (?:about )?` +
		`((?:\d+(?:\.\d+)? ?(?:milliseconds?|seconds?|secs?|minutes?|mins?|hours?|ms|[hms]) ?)+)\b`)
	unitWords = regexp.MustCompile(`(m)illi(s)econds?|(s)ec(?:ond)?s?|(m)in(?:ute)?s?|(h)ours?| `)
)

// delay returns the wait that an error asks for in its fields or its words, or 0.
func (l layers) delay(words string) time.Duration {
	for detail := range l.get("details").Elements() { // Gemini's RetryInfo
		if delay := duration(detail.Get("retryDelay").Str()); delay > 0 {
			return delay
		}
	}
	if delay := duration(scalar(l.get("retry_after")) + "s"); delay > 0 {
		return delay
	}
	if match := waitWords.FindStringSubmatch(words); match != nil {
		return duration(unitWords.ReplaceAllString(strings.ToLower(match[1]), "$1$2$3$4$5"))
	}
	return 0
}

// resetsAt returns when a plan's limit ends, or the zero time.
func (l layers) resetsAt(now time.Time) time.Time {
	const lastSecond = 1 << 34 // A later time than this, in the year 2514, is nonsense.
	at := l.get("resets_at")
	if seconds := number(at); seconds > 0 && seconds < lastSecond {
		return time.Unix(int64(seconds), 0)
	}
	if date, err := time.Parse(time.RFC3339, at.Str()); err == nil {
		return date
	}
	if wait := duration(scalar(l.get("resets_in_seconds")) + "s"); wait > 0 {
		return now.Add(wait)
	}
	return time.Time{}
}

// HeaderDelay returns the wait that a reply's headers ask for, or 0. Retry-After
// is a number of seconds or a date; OpenAI and Azure add a finer header.
func HeaderDelay(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	coarse := duration(strings.TrimSpace(value) + "s")
	if date, err := http.ParseTime(value); err == nil {
		coarse = max(time.Second, time.Until(date).Round(time.Second))
	}
	return cmp.Or(duration(strings.TrimSpace(header.Get("Retry-After-Ms"))+"ms"), coarse)
}

// duration returns 0 for a text that is no duration, or a negative one.
func duration(text string) time.Duration {
	d, _ := time.ParseDuration(text)
	return max(0, d)
}
