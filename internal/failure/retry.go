package failure

import (
	"errors"
	"net/http"
	"strings"

	"github.com/statefuld/statefuld/internal/wire"
)

// Outlook is what is known, beyond a failure's kind, of whether it will pass.
type Outlook int

// The outlooks. With the zero one, the failure's kind decides.
const (
	MayPass Outlook = iota + 1
	WillLast
)

// outlookIn returns what a reply's headers say of trying again.
func outlookIn(header http.Header) Outlook {
	switch strings.ToLower(strings.TrimSpace(header.Get(wire.ShouldRetry))) {
	case "true":
		return MayPass
	case "false":
		return WillLast
	}
	return 0
}

// IsLasting reports whether the same request would fail again a moment later. It
// is the one rule for that: it stops Codex, and the retries of the SDKs.
func IsLasting(err error) bool {
	if f, upstreamFailed := errors.AsType[*Upstream](err); upstreamFailed {
		return f.isLasting()
	}
	e := wire.AsError(err)
	return e.NoRetry || !isRetriedBySDKs(e.Status)
}

func (f *Upstream) isLasting() bool {
	switch {
	case f.Outlook != 0:
		return f.Outlook == WillLast
	case f.Kind == Refused: // A conflict is with another request, which will end.
		return f.effectiveStatus() != http.StatusConflict
	case f.Kind == Overflow, f.Kind == QuotaSpent, f.Kind == TooLarge, f.Kind == Loop:
		return true
	}
	redirected := f.Status/100 == 3
	return redirected || f.IsTemplateRefusal() || f.isDisguisedRefusal()
}

// isRetriedBySDKs reports whether the official SDKs call again after a status, unless they are told not to.
func isRetriedBySDKs(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusConflict ||
		status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// adviseOnRetry has the client's error say whether to try again, where the
// upstream has said so or where the status alone would mislead.
func (f *Upstream) adviseOnRetry(e *wire.Error) {
	e.NoRetry = f.Outlook == WillLast || isRetriedBySDKs(e.Status) && f.isLasting()
	if f.Outlook == MayPass {
		wire.InviteRetry(e)
	}
}
