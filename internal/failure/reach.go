package failure

import (
	"net/http"
	"slices"
	"strings"
)

// thisRequestsCost says that what is left of a quota is too little for one request
// or one user, so that it may well be enough for another.
var thisRequestsCost = anyOf(
	`\b(this|the|your|current|per|single|smaller|shorter) (request|call|prompt|input|message|completion|generation|operation)\b`,
	`\b(requested|requires?|required|needs?|needed|afford|cover|costs?|estimated?|would|fewer|reduce|lower|shorten)\b`,
	`max_\w*tokens|\d (\w+ )?tokens|\b(prompt|size|length)\b|too (large|long|big|expensive)|in[ _-]flight|end[ _-]user`,
)

// IsGeneral reports whether a failure would have come to any request with the same
// key: the upstream is away or busy, or the key is wrong or has run out. It does
// not hold where the request's size or its words may have caused the failure.
func (f *Upstream) IsGeneral() bool {
	switch {
	case f.Unsent || f.AboutKey():
		return true
	case f.mayBeEcho:
		return false
	case f.Kind == QuotaSpent:
		words := f.Code + " " + f.OwnWords()
		namesAccount := spentWords.MatchString(words) || allowanceWords.MatchString(words) || numberedCodes[f.Code] == QuotaSpent
		return namesAccount && !thisRequestsCost.MatchString(words)
	}
	return f.Kind == Overloaded || f.Kind == Loop
}

// mayBeEcho reports whether a failure owes its kind to words that may be the
// request's own. Not every server puts what it repeats in quotation marks.
func (e evidence) mayBeEcho(kind Kind) bool {
	if e.status == http.StatusTooManyRequests { // A limit is met before the request is read.
		return false
	}
	e.words = e.names
	return isRefusalStatus(e.status) || classify(e) != kind
}

// namesAmong returns the labels, one to a line, that are single words.
func namesAmong(labels string) string {
	isSentence := func(label string) bool { return strings.Contains(label, " ") }
	return strings.Join(slices.DeleteFunc(strings.Split(labels, "\n"), isSentence), "\n")
}
