// Package failure says how an upstream failed. Vendors report the same few
// failures in many shapes and wordings, so each is classified here, once, into
// an [Upstream]. Whatever decides on another attempt, and the error that the
// client gets, reads that one value.
//
// read.go is the way in. shape.go finds the error in a body, quotes.go drops
// what it quotes from the request, and classify.go has the rules, over the
// vendors' words in overflow.go and limits.go. proof.go says what a failure proves
// about the request, reach.go whether it concerns other requests, and retry.go whether
// it will pass. client.go makes the client's error, and tell.go words it for the operator.
package failure

import (
	"fmt"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

// Kind says what a failure is, whatever words the vendor used for it.
type Kind string

// The kinds of failure.
const (
	Overflow    Kind = "overflow"     // the context is larger than the model's window
	RateLimited Kind = "rate_limited" // the caller must slow down, and may then go on
	QuotaSpent  Kind = "quota_spent"  // the balance or the plan is used up, and waiting a moment will not help
	Overloaded  Kind = "overloaded"   // the upstream is too busy just now
	Refused     Kind = "refused"      // the upstream does not accept this request, or this key
	Unreachable Kind = "unreachable"  // no reply came, because the connection failed
	Silent      Kind = "silent"       // the upstream sent nothing for too long
	Cut         Kind = "cut"          // the answer broke off, or a piece of it was damaged
	TooLarge    Kind = "too_large"    // the answer passed statefuld's own size limit
	Loop        Kind = "loop"         // the upstream leads back to a statefuld that the request has been through
	NoToken     Kind = "no_token"     // the command that gives the upstream's key has failed
	Broken      Kind = "broken"       // any other failure on the upstream's side
)

// Upstream is one failure of an upstream.
type Upstream struct {
	Kind Kind

	// Status is that of the upstream's HTTP reply. It is 0 if there was no reply,
	// or if the failure came inside a stream.
	Status int
	// Code, Param and Message are in the upstream's own words, where it gave any.
	Code, Param, Message string
	// Paths are the parts of the request that the upstream lists as at fault, such as "messages.2.content.1".
	Paths []string
	// Delay is how long the upstream asked us to wait, or 0 if it did not say.
	Delay time.Duration
	// Outlook is set if the upstream said whether to try again, or if we know better than Kind does.
	Outlook Outlook
	// ResetsAt is when a spent quota is renewed, or zero if the upstream did not say.
	ResetsAt time.Time
	// Unsent is true for an Unreachable failure in which no connection could be
	// made, so that the request cannot have been billed. It is false for a
	// certificate that does not verify, which waiting will not mend.
	Unsent bool

	// RequestID is the upstream's name for the call, which its support will ask for.
	RequestID string
	// Sent is the size of a request that the upstream answered with this failure, in place of accepting it.
	Sent int64
	// Usage is what the far side of a link says that its failed response has used, or nil.
	Usage *wire.Usage
	// WithClientsKey says that the call was made with the client's own key.
	WithClientsKey bool
	// Relayed says that the failure came over a link. The far side may have changed
	// its code for Codex, or joined several, so the code does not say what the words hold.
	Relayed bool

	// Aside follows the message for the client. It tells of other failures, and is
	// kept apart because those may quote the request where this one cannot.
	Aside string
	// Hint names a setting that may mend the failure.
	Hint wire.Hint
	// Cause is for the log alone.
	Cause error

	// detailCode is Anthropic's finer name for the error, such as image_dimensions_too_large.
	detailCode string
	// impliedStatus is the one that the error's own code or type stands for, or 0.
	impliedStatus int
	// mayBeEcho says that Kind rests on words that the upstream may have taken from the request.
	mayBeEcho bool
	// isOurWording says that statefuld wrote the message.
	isOurWording bool
	// keyOwner is set if the upstream refused a key that is not simply the client's.
	keyOwner KeyOwner
}

// effectiveStatus is the reply's status or, inside a stream, the implied one.
func (f *Upstream) effectiveStatus() int {
	if f.Status >= http.StatusBadRequest {
		return f.Status
	}
	return f.impliedStatus
}

// Newf returns a failure that statefuld has noticed itself, and so words itself.
func Newf(kind Kind, format string, args ...any) *Upstream {
	return &Upstream{Kind: kind, Message: fmt.Sprintf(format, args...), isOurWording: true}
}

// PastLimit returns the failure of an answer that is larger than limit bytes.
func PastLimit(limit int64) *Upstream {
	return Newf(TooLarge, "The response passed the limit of %d bytes.", limit).With(wire.HintSizeLimit)
}

// With sets the failure's hint.
func (f *Upstream) With(hint wire.Hint) *Upstream {
	f.Hint = hint
	return f
}

// Because records the cause for the log.
func (f *Upstream) Because(cause error) *Upstream {
	f.Cause = cause
	return f
}

func (f *Upstream) Error() string {
	if f.keyOwner != "" {
		return string(f.keyOwner) + " It said: " + f.Message + f.Aside
	}
	return f.Message + f.Aside
}

// Unwrap returns the client's error, so that a transport finds that in a
// failure just as it does in any other error.
func (f *Upstream) Unwrap() error { return f.ForClient() }
