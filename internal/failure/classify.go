package failure

import (
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

// statusOverloaded is Anthropic's status for a busy server.
const statusOverloaded = 529

// evidence is all that may decide the kind of a failure.
type evidence struct {
	status   int // of the reply, or else the one that the error implies; 0 if there is neither
	inStream bool
	code     string
	names    string // those of the error's labels that are no sentence, and so cannot repeat the request
	words    string // the error's labels and its message, without quotations
	quotaIDs string // Gemini's names for the quotas that were passed
}

// rules are tried in order, and the first that holds gives the kind. Limits
// come before overflow, because both speak of tokens.
var rules = []struct {
	kind  Kind
	holds func(evidence) bool
}{
	// The message of such a refusal may tell how the host of an image answered.
	{Refused, func(e evidence) bool { return e.status == http.StatusBadRequest && blamesContent(e.code) }},
	{Broken, func(e evidence) bool { return failedSampling.MatchString(e.words) }},
	// Gemini words all its limits alike, and only the quota's name has the period.
	{QuotaSpent, func(e evidence) bool { return perDay.MatchString(e.quotaIDs) }},
	{RateLimited, func(e evidence) bool { return perMoment.MatchString(e.quotaIDs) }},
	{RateLimited, func(e evidence) bool { return throttleCalledQuota.MatchString(e.words) }},
	{QuotaSpent, func(e evidence) bool {
		return e.status == http.StatusPaymentRequired || spentWords.MatchString(e.words)
	}},
	{Refused, func(e evidence) bool { return e.status == http.StatusUnauthorized || e.code == wire.CodeParentNotFound }},
	{Overflow, func(e evidence) bool { return e.mayShowOverflow() && overflowCodes.MatchString(e.words) }},
	{QuotaSpent, evidence.isLastingLimit},
	// Kimi and others send a 429 when they are merely busy.
	{Overloaded, func(e evidence) bool { return busyWords.MatchString(e.words) && !throttleWords.MatchString(e.words) }},
	{RateLimited, evidence.isThrottle},
	{Overflow, func(e evidence) bool {
		return e.status == http.StatusRequestEntityTooLarge && !imagesOrTools.MatchString(e.words) || e.saysOverflow()
	}},
	{Overloaded, func(e evidence) bool {
		return e.status == http.StatusServiceUnavailable || e.status == statusOverloaded
	}},
	{Broken, func(e evidence) bool { return e.status == http.StatusRequestTimeout }},
	{Refused, func(e evidence) bool { return e.status/100 == 4 || e.status == http.StatusNotImplemented }},
}

func classify(e evidence) Kind {
	switch kind, known := numberedCodes[e.code]; {
	case !known, kind == Overflow && !e.mayShowOverflow():
	case kind == Refused && e.mayShowOverflow() && describesOverflow(e.words, true):
		return Overflow
	default:
		return kind
	}
	for _, rule := range rules {
		if rule.holds(e) {
			return rule.kind
		}
	}
	return Broken
}

func (e evidence) isThrottle() bool {
	return e.status == http.StatusTooManyRequests || throttleWords.MatchString(e.words)
}

// isLastingLimit holds for a quota, a plan's limit or a daily limit.
func (e evidence) isLastingLimit() bool {
	if perDay.MatchString(e.words) && e.isThrottle() {
		return true
	}
	return allowanceWords.MatchString(e.words) && !perMoment.MatchString(e.words) && !googleLimit.MatchString(e.words)
}

// isRenewedSoon reports whether a spent quota came with a short delay, which makes it a
// rate limit whatever it is called. The delay does not count where the upstream also
// says that the quota will last: Gemini asks for a few seconds even at a daily one.
func (f *Upstream) isRenewedSoon(e evidence) bool {
	const moment = time.Minute
	saysItWillLast := f.Outlook == WillLast || time.Until(f.ResetsAt) > moment || perDay.MatchString(e.quotaIDs)
	return f.Delay > 0 && f.Delay <= moment && !saysItWillLast
}
