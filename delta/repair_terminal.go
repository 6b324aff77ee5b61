package delta

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// takeTerminal ends the response as the upstream's terminal event says.
func (r *Repairer) takeTerminal(e *event) {
	usage, regular := wire.ReadUsage(e.response.Get("usage").Or(e.raw.Get("usage")))
	r.step.outcome.Usage, r.step.outcome.EndTurn = usage, e.endTurn()
	r.step.served = wire.ReadServed(e.response)
	if !regular {
		r.step.repairs |= repair.IrregularUsage
	}
	if f := e.failure(); f != nil {
		r.step.Fail(f)
		return
	}
	reason, word := e.finishReason()
	if reason == wire.FinishComplete && r.step.isAtLimit() {
		reason = wire.FinishTokenLimit
	}
	switch reason {
	case wire.FinishComplete:
		r.takeFinalOutput(e.response.Get("output"), true)
		r.complete(true)
	case wire.FinishOverflow:
		r.step.Fail(failure.Newf(failure.Overflow, "The upstream stopped with the reason %s.", word))
	case wire.FinishFailed:
		r.step.failCut(fmt.Sprintf("The upstream did not finish the response. It stopped with the reason %s.", word))
	default:
		r.takeFinalOutput(e.response.Get("output"), false)
		r.stopShort(e.incompleteReason(reason))
	}
}

// endTurn returns the end_turn of a terminal event, or nil if it has none.
func (e *event) endTurn() *bool {
	switch string(e.response.Get("end_turn")) {
	case "true":
		return new(true)
	case "false":
		return new(false)
	}
	return nil
}

// endings returns the event's name, less its prefix, and its status, in lower case.
func (e *event) endings() []string {
	return []string{strings.TrimPrefix(strings.ToLower(e.name), "response."), strings.ToLower(e.response.Get("status").Str())}
}

// failure returns the failure that a terminal event reports, inside its response
// or beside it, or nil if there is none.
func (e *event) failure() *failure.Upstream {
	status := e.endings()[1]
	isBare, failed := e.name == "", slices.Contains(e.endings(), wire.Failed)
	unfinished := isBare && (status == wire.InProgress || status == wire.Queued)
	switch {
	case failure.InObject(e.raw):
		return failure.Read(0, e.raw)
	case failure.InObject(e.response):
		return failure.Read(0, e.response)
	case failed && isBare:
		// With the bare response for a body, the whole answer would be quoted as the reason.
		return failure.Read(0, rawjson.Object{rawjson.Field("response", e.response)}.Raw())
	case failed:
		return failure.Read(0, e.raw)
	case unfinished:
		return failure.Newf(failure.Cut, "The upstream did not finish the response.")
	}
	return nil
}

// finishReason returns why a terminal event says that the answer ended, and the
// word that says so. An event can say it in several places, and the worst holds.
func (e *event) finishReason() (worst wire.Finish, word string) {
	words := e.endings()
	for _, holder := range []rawjson.Value{e.response, e.raw} {
		words = append(words, holder.Get("finish_reason").Str(), holder.Get("stop_reason").Str())
	}
	// Where the status is "incomplete", an upstream's failure is only the detail of it.
	detail := e.incompleteDetail()
	if wire.ReadFinish(detail) != wire.FinishFailed || !slices.Contains(words, wire.Incomplete) {
		words = append(words, detail)
	}
	for _, w := range words {
		if reason := wire.ReadFinish(w); reason > worst {
			worst, word = reason, w
		}
	}
	return worst, word
}

func (e *event) incompleteDetail() string {
	details := e.response.Get("incomplete_details")
	return details.Get("reason").Or(details).Str()
}

// incompleteReason returns OpenAI's word for why the answer stopped short. A
// reason for which OpenAI has no word is passed on.
func (e *event) incompleteReason(reason wire.Finish) string {
	if reason == wire.FinishFiltered {
		return contentFilter
	}
	if wire.ReadFinish(e.incompleteDetail()) == wire.FinishTokenLimit {
		return tokenLimit
	}
	return cmp.Or(e.incompleteDetail(), tokenLimit)
}
