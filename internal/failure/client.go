package failure

import (
	"cmp"
	"net/http"

	"github.com/statefuld/statefuld/internal/wire"
)

// clientView gives, for each kind, the code that clients act on and the status
// for a failure that came without one. A kind with no code keeps the vendor's.
var clientView = map[Kind]struct {
	code   string
	status int
}{
	Overflow:    {wire.CodeOverflow, http.StatusBadRequest},
	RateLimited: {wire.CodeRateLimit, http.StatusTooManyRequests},
	QuotaSpent:  {wire.CodeQuota, http.StatusTooManyRequests},
	Overloaded:  {"", http.StatusServiceUnavailable},
	Refused:     {"", http.StatusBadRequest},
	Broken:      {"", http.StatusBadGateway},
	NoToken:     {"key_command_failed", http.StatusBadGateway},
	Unreachable: {wire.CodeUnreachable, http.StatusBadGateway},
	Silent:      {wire.CodeTimeout, http.StatusGatewayTimeout},
	Loop:        {wire.CodeLoop, http.StatusLoopDetected},
	Cut:         {wire.CodeCut, http.StatusBadGateway},
	TooLarge:    {wire.CodeTooLarge, http.StatusBadGateway},
}

// ForClient turns the failure into the error that the client gets. No other
// code chooses a status or a code for an upstream's failure.
func (f *Upstream) ForClient() *wire.Error {
	view := clientView[f.Kind]
	status := f.Status
	switch {
	case f.Kind == Refused:
		status = f.effectiveStatus()
	case f.isDisguisedRefusal():
		status = http.StatusBadRequest
	case f.Kind == Broken && status == http.StatusBadRequest, f.Kind == RateLimited && status == http.StatusPaymentRequired:
		status = view.status // The upstream's own would tell the client not to try again.
	}
	if status < http.StatusBadRequest || f.Kind == Overflow {
		status = cmp.Or(view.status, http.StatusBadGateway)
	}
	e := &wire.Error{
		Status: status, Code: cmp.Or(view.code, f.vendorsCode(), wire.CodeUpstream), Message: f.Error(), Param: f.paramForClient(),
		RetryAfter: f.Delay, Hint: f.Hint, Cause: f.Cause,
	}
	f.adviseOnRetry(e)
	return e
}

// vendorsCode returns the upstream's own code, unless that would make the client
// shorten its context after a failure that proves no overflow.
func (f *Upstream) vendorsCode() string {
	if overflowCodes.MatchString(f.Code) || numberedCodes[f.Code] == Overflow {
		return ""
	}
	return f.Code
}

// paramForClient returns the parameter that the failure is about. A failed
// response names none, but an image can only be in the input.
func (f *Upstream) paramForClient() string {
	if f.Param == "" && imageCodes.MatchString(f.Code) {
		return "input"
	}
	return f.Param
}
