package codex

import (
	"bytes"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"
)

// Limit is a budget as Codex shows it in its /status.
type Limit struct {
	UsedPercent float64
	Window      time.Duration // Codex names the limit after this: daily, weekly or monthly
	ResetsAt    time.Time
}

// LimitsEvent is the type of the event in which Codex reads a limit.
const LimitsEvent = "codex.rate_limits"

const limitsEventStart = `{"type":"` + LimitsEvent + `",`

// IsLimitsEvent reports whether an event is one that [Limit.Event] wrote.
func IsLimitsEvent(event []byte) bool { return bytes.HasPrefix(event, []byte(limitsEventStart)) }

// Event returns the limit as Codex reads it on a socket.
func (l Limit) Event() []byte {
	return fmt.Appendf(nil, limitsEventStart+`"rate_limits":{"primary":{"used_percent":%s,"window_minutes":%d,"reset_at":%d}}}`,
		l.percent(), l.minutes(), l.ResetsAt.Unix())
}

// SetHeaders writes the limit as Codex reads it over HTTP.
func (l Limit) SetHeaders(h http.Header) {
	h.Set("X-Codex-Primary-Used-Percent", l.percent())
	h.Set("X-Codex-Primary-Window-Minutes", strconv.Itoa(l.minutes()))
	h.Set("X-Codex-Primary-Reset-At", strconv.FormatInt(l.ResetsAt.Unix(), 10))
}

// percent rounds down, so that 100 always means spent.
func (l Limit) percent() string {
	return strconv.FormatFloat(math.Floor(l.UsedPercent*10)/10, 'f', -1, 64)
}

// minutes gives every month 30 days, because Codex knows a monthly limit by that length.
func (l Limit) minutes() int {
	const day = 24 * time.Hour
	if l.Window >= 28*day {
		return int((30 * day).Minutes())
	}
	return int(l.Window.Minutes())
}
