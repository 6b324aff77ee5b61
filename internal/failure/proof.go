package failure

import (
	"net/http"
	"slices"
)

// An overflow or an adaptation costs the model a part of what it was sent, so it
// must follow from a refusal of that very request. A fault that passes can have
// any words, and the next call would have worked without the loss.

// serverFaultNames label an error inside a stream as the server's own.
var serverFaultNames = anyOf(`server_?error|internal|(api|upstream|gateway|provider)_?error|time_?out|deadline|unavailable`)

// passingWords speak of the moment, and not of the request.
var passingWords = anyOf(`\btimed? ?out\b|temporar(il)?y|(again|retry) later|right now|at the moment`)

// isRefusalStatus reports whether a status says that the request itself is at fault.
func isRefusalStatus(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity
}

// mayShowOverflow reports whether the failure is of a sort whose words can tell of an overflow.
func (e evidence) mayShowOverflow() bool {
	isServers := e.status == http.StatusInternalServerError || e.status == 0 && serverFaultNames.MatchString(e.names)
	if e.inStream && isServers {
		// An accepted call is not made again to see whether the fault stays, so only a code will do.
		return overflowCodes.MatchString(e.names)
	}
	const clientClosed = 499 // A proxy's status for a call that was given up.
	passing := []int{http.StatusRequestTimeout, http.StatusTooManyRequests, clientClosed}
	return e.status <= http.StatusInternalServerError && !slices.Contains(passing, e.status)
}

func (e evidence) saysOverflow() bool {
	return e.mayShowOverflow() && describesOverflow(e.words, isRefusalStatus(e.status))
}

// NeedsRepeating reports whether the failure proves something about the request only
// if it comes again in the same words. Some servers refuse a request with a 500,
// but any server may also have one by chance. Others give a refusal's status to a fault that passes.
func (f *Upstream) NeedsRepeating() bool {
	return f.Status == http.StatusInternalServerError || f.Kind == Refused && passingWords.MatchString(f.OwnWords())
}

// Unproven returns a copy of the failure as a plain fault of the server's.
func (f *Upstream) Unproven() *Upstream {
	fault := *f
	fault.Kind = Broken
	return &fault
}
