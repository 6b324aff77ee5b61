package failure

import (
	"net/http"
	"slices"

	"github.com/statefuld/statefuld/internal/wire"
)

var summaries = map[Kind]string{ //nolint:gosec // They speak of keys, and hold none.
	Overflow:    "found the context too long",
	RateLimited: "limits the rate of calls",
	QuotaSpent:  "says that the quota is spent",
	Overloaded:  "is overloaded",
	Refused:     "refused the request",
	Unreachable: "cannot be reached",
	Silent:      "does not answer in time",
	Cut:         "broke off its answer",
	TooLarge:    "sent too large an answer",
	Loop:        "leads back to statefuld itself",
	NoToken:     "gets no token from its key_command",
	Broken:      "fails",
}

// Summary says what the upstream did, in a few words that are none of its own.
func (f *Upstream) Summary() string {
	switch {
	case f.RefusesKey():
		return "refuses the key"
	case f.NoAPI():
		return "has no API at its URL"
	}
	return summaries[f.Kind]
}

// MayQuoteAt reports whether an error with this status is of the sort that quotes the request.
func MayQuoteAt(status int) bool {
	return slices.Contains([]int{
		http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity, http.StatusInternalServerError,
	}, status)
}

// MayQuote reports whether the message may hold a piece of the request or of the answer.
func (f *Upstream) MayQuote() bool {
	switch {
	case f.Relayed:
		return f.Kind != Loop
	case f.isOurWording:
		return false
	case f.Kind == Overflow || overflowCodes.MatchString(f.Code) || MayQuoteAt(f.Status):
		return true
	case f.Limited() || f.Kind == Overloaded || f.AboutKey():
		return f.Status == 0 && MayQuoteAt(f.impliedStatus) && f.impliedStatus != http.StatusInternalServerError
	case f.Status == 0: // Inside a stream, an error that names no status could be anything.
		return f.impliedStatus == 0 || MayQuoteAt(f.impliedStatus)
	}
	// A gateway may pass on its provider's refusal under a 502 of its own.
	return f.Status > http.StatusInternalServerError && f.impliedStatus < http.StatusInternalServerError && MayQuoteAt(f.impliedStatus)
}

// IsClientsFault reports whether the client must mend the failure, by changing
// its request or by seeing to its own account.
func (f *Upstream) IsClientsFault() bool {
	if f.Code == wire.CodeMisfit {
		return false
	}
	if f.RefusesKey() || f.Forbidden() || f.Limited() {
		return f.WithClientsKey
	}
	return f.AboutRequest() && (!f.NoAPI() || f.MayBeAboutForm()) || f.IsTemplateRefusal() || f.isDisguisedRefusal()
}
