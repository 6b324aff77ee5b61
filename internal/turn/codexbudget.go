package turn

import (
	"bytes"
	"context"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/rawjson"
)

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
	if t.call.Socket == nil || !t.isCodex() || !t.out.started {
		return
	}
	event := t.farLimits
	if a, hasBudget := t.member.Allowance(ctx); hasBudget {
		event = codex.Limit{UsedPercent: a.UsedPercent, Window: a.Window, ResetsAt: a.ResetsAt}.Event()
	}
	if event != nil {
		_ = t.out.send([][]byte{event}) // If this fails the client has gone, and nobody is left to tell.
	}
}
