package turn

import (
	"fmt"
	"time"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
)

// Codex decides from the form of a failure whether to retry, and its choices do
// not fit other providers than OpenAI. So statefuld decides, and sends one of two
// failed responses: one that stops Codex, or one that makes it wait and retry.

// needsCodexForm reports whether a failure is reworded for Codex. Codex already
// does the right thing at a lost parent, and a client that has gone reads nothing.
// It also knows a spent budget, but only in place of a stream.
func (t *turn) needsCodexForm(e *wire.Error) bool {
	return t.isCodexStream() && !t.isBudgetRefusal(e) && e.Code != wire.CodeParentNotFound && e.Status != statusClientGone
}

// codexFailure returns what Codex is told of err, whose true form is e.
func (t *turn) codexFailure(err error, e *wire.Error) wire.Failure {
	asked := askedDelay(err)
	switch {
	case e.Code == wire.CodeOverflow: // Codex stops, and compacts before its next turn.
		t.forgetTrouble()
		return wire.Failure{Code: e.Code, Message: e.Message}
	case e.Code == codeCompactionFailed: // The SDKs are told to give up, but Codex's thread cannot go on without a summary.
	case failure.IsLasting(err) || asked > codex.MaxDelay:
		return t.stopCodex(e.Message + whenToReturn(asked))
	}
	failures := 1
	if !t.isPrewarm() {
		failures = t.threads.Failed(t.threadKey(), t.began)
	}
	delay, retry := codex.RetryDelay(failures, asked)
	if !retry {
		return t.stopCodex(fmt.Sprintf("%s (statefuld: this request has failed %d times in a row. Send a message to try again.)", e.Message, failures))
	}
	return wire.Failure{Code: wire.CodeRateLimit, Message: withRetryHint(e.Message, delay)}
}

func (t *turn) stopCodex(message string) wire.Failure {
	t.forgetTrouble()
	return wire.Failure{Code: codex.CodeStop, Message: message}
}

// whenToReturn tells a person when a wait will be over, or is "" if there is none.
func whenToReturn(wait time.Duration) string {
	if wait <= 0 {
		return ""
	}
	return fmt.Sprintf(" (Try again at %s.)", time.Now().Add(wait).Round(time.Second).Format("2006-01-02 15:04:05 MST"))
}
