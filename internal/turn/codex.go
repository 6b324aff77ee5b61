package turn

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/turn/outlet"
	"github.com/statefuld/statefuld/internal/wire"
)

// This file has the places where a turn treats Codex differently. Package codex has its habits.

func (t *turn) isCodex() bool { return codex.Is(t.call.Header) }

// isCodexStream reports whether Codex reads this turn's events as they are made.
func (t *turn) isCodexStream() bool { return t.isCodex() && t.streaming && !t.request.Background }

func (t *turn) codexTry() codex.Try {
	thread := codex.KeyOf(t.call.Tenant, codex.Thread(t.call.Header, t.request.Fields))
	return codex.Try{Threads: &t.threads, Thread: thread, Began: t.began, Prewarm: t.isPrewarm()}
}

// parentNotFoundStatus is OpenAI's 400, except where Codex 0.144 would give up
// on that: on a 404 every version sends its history again.
func (t *turn) parentNotFoundStatus() int {
	if t.isCodex() && t.call.Socket != nil {
		return http.StatusNotFound
	}
	return http.StatusBadRequest
}

// echoedFields leaves out the tools where Codex says that it has no use for
// them. They would go back to it three times a turn.
func (t *turn) echoedFields() rawjson.Object {
	if !t.request.Store && slices.Contains(strings.Split(t.call.Header.Get("X-Codex-Exclude"), ","), "tools") {
		return t.request.Fields.Without("tools")
	}
	return t.request.Fields
}

// needsCodexForm reports whether a failure is reworded for Codex. Codex already
// does the right thing at a lost parent, and a client that has gone reads nothing.
// It also knows a spent budget, but only in place of a stream.
func (t *turn) needsCodexForm(e *wire.Error) bool {
	return t.isCodexStream() && !t.isBudgetRefusal(e) && e.Code != wire.CodeParentNotFound && e.Status != statusClientGone
}

// failForCodex ends the stream with what Codex is told of err, whose true form is e.
func (t *turn) failForCodex(err error, e *wire.Error) {
	t.out.Fail(t.codexTry().Failure(e, askedDelay(err), failure.IsLasting(err)))
	t.out.SendTerminal(time.Now())
}

// askCodexAgainIfEmpty sets end_turn in a completed answer that has no text and no call, so
// that Codex asks once more and does not end its task in silence. It returns the new ending.
//
// The upstream may be a statefuld that does the same. So its own wish to be asked again
// counts as ours, and the second empty answer says outright that the turn is over.
func (t *turn) askCodexAgainIfEmpty(end outlet.Ending) (_ outlet.Ending, askingAgain bool) {
	isAnswer := func(item wire.Item) bool { return codex.IsAnswer(item.JSON) }
	if !t.isCodexStream() || t.isPrewarm() || t.compacting || end.Status != wire.Completed || slices.ContainsFunc(end.Output, isAnswer) {
		return end, false
	}
	upstreamEndedTurn := rawjson.Value(end.Outcome).Get("end_turn").Kind() == 't'
	askingAgain = !upstreamEndedTurn && t.codexTry().AnsweredNothing()
	t.out.SetEndTurn(!askingAgain)
	return t.out.Ending(), askingAgain
}

// stopCodexIfIncomplete turns an answer that stopped short into a failure that
// stops Codex. Codex would retry an incomplete response, and each try is billed.
func (t *turn) stopCodexIfIncomplete(end outlet.Ending) {
	if !t.isCodexStream() || end.Status != wire.Incomplete {
		return
	}
	if f, stops := codex.StopAtIncomplete(end.IncompleteReason()); stops {
		t.out.Fail(f)
	}
}

// noteFarLimits keeps what the far side of a link says is left of the user's budget there.
func (t *turn) noteFarLimits(events [][]byte) {
	for _, event := range events {
		if codex.IsLimitsEvent(event) && rawjson.IsObject(event) {
			t.farLimits = bytes.Clone(event)
		}
	}
}

// tellCodexLimits gives Codex the state of the budget for its /status, with this turn
// counted. It reads that event only on a socket, and over HTTP it gets headers.
func (t *turn) tellCodexLimits(ctx context.Context) {
	if t.call.Socket == nil || !t.isCodex() || !t.out.Started() {
		return
	}
	event := t.farLimits
	if a, hasBudget := t.member.Allowance(ctx); hasBudget {
		event = a.ForCodex().Event()
	}
	if event != nil {
		t.out.SendOwn(event)
	}
}
