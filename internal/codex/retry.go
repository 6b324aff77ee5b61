package codex

import (
	"cmp"
	"fmt"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

// CodeStop is the code of a failed response at which every version of Codex ends
// its turn and shows the message as it is. Other codes are retried, or hide the message.
const CodeStop = "invalid_prompt"

// maxDelay is the longest wait that Codex is asked for. A person is better told
// of a longer one than left to watch it.
const maxDelay = 5 * time.Minute

// backoff has a wait for each failure in a row. It is shorter than Codex's own
// five retries, after which Codex would leave its socket for good.
var backoff = [...]time.Duration{2 * time.Second, 5 * time.Second, 15 * time.Second, 40 * time.Second}

// retryDelay returns how long Codex should wait after a number of failures in a
// row, from 1. asked is the upstream's own delay, or 0. If retry is false, Codex
// must be stopped.
func retryDelay(failures int, asked time.Duration) (delay time.Duration, retry bool) {
	if failures > len(backoff) {
		return 0, false
	}
	return cmp.Or(asked, backoff[failures-1]), true
}

// Reword returns the failed response that Codex gets in place of an error, or false if the error
// goes to the client as it is. e.RetryAfter is not read: asked is the wait that the failure itself
// names, or 0. isLasting says that a retry would only fail again.
//
// Codex decides from the form of a failure whether to retry, and its choices do not fit other
// providers than OpenAI. So statefuld decides, and either stops Codex or makes it wait and retry.
func (p Policy) Reword(e *wire.Error, asked time.Duration, isLasting, hasStarted bool) (_ wire.Failure, isReworded bool) {
	switch {
	// Codex already does the right thing at a lost parent. It knows a spent budget too, but only in place of a stream.
	case !p.speaks, e.Code == wire.CodeParentNotFound, e.Code == wire.CodeBudget && !hasStarted:
		return wire.Failure{}, false
	case e.Code == wire.CodeOverflow: // Codex stops, and compacts before its next turn.
		p.settle()
		return wire.Failure{Code: e.Code, Message: e.Message}, true
	case isLasting || asked > maxDelay:
		return p.stop(e.Message + whenToReturn(asked)), true
	}
	failures := 1
	if !p.request.IsPrewarm {
		failures = p.threads.failed(p.key, p.request.Began)
	}
	delay, retry := retryDelay(failures, asked)
	if !retry {
		return p.stop(fmt.Sprintf("%s (statefuld: this request has failed %d times in a row. Send a message to try again.)", e.Message, failures)), true
	}
	return wire.Failure{Code: wire.CodeRateLimit, Message: wire.WithRetryHint(e.Message, delay)}, true
}

func (p Policy) stop(message string) wire.Failure {
	p.settle()
	return wire.Failure{Code: CodeStop, Message: message}
}

// settle starts the thread's count of failures afresh, once Codex will not retry.
func (p Policy) settle() {
	if !p.request.IsPrewarm {
		p.threads.forget(p.key)
	}
}

// whenToReturn tells a person when a wait will be over, or is "" if there is none.
func whenToReturn(wait time.Duration) string {
	if wait <= 0 {
		return ""
	}
	return fmt.Sprintf(" (Try again at %s.)", time.Now().Add(wait).Round(time.Second).Format("2006-01-02 15:04:05 MST"))
}
