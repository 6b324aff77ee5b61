package delta

import (
	"cmp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// takeItem takes an event that has a whole item, or an entry of the terminal event's list.
func (r *Repairer) takeItem(up *upstreamItem, e *event) {
	if e.verb == itemAdded && up.announced || e.verb == itemDone && up.done {
		r.step.repairs |= repair.RepeatedEvent
	}
	if e.verb != itemAdded && !up.announced {
		r.step.repairs |= repair.MissingAdded
	}
	if e.kind != up.kind || compareNames(e.function, up.name) == differs {
		r.step.repairs |= repair.ChangedCall
	}
	if e.kind != up.kind {
		up.reconcileKind(e.item)
	}
	up.takeNames(e)
	up.takeFields(e.id, e.item.fields)
	up.takeOpaque(e.item.opaque)
	if !up.isSettledCall() {
		r.takeContent(up, e)
	}
	up.announced = up.announced || e.verb == itemAdded
	up.compareWithOriginal()
	up.enqueue()
}

// takeContent takes the texts of a whole item, and what it says of its own end.
func (r *Repairer) takeContent(up *upstreamItem, e *event) {
	up.noteEarlierReasoning()
	if e.verb != itemAdded {
		whole := e.item.text()
		up.dropHalfTag(whole)
		up.flushThought()
		up.recover(whole)
	}
	claims := e.item.claims
	up.takeThought(e.item.thought)
	if len(claims) > 0 && claims[0].channel == outputText {
		claims[0].text = up.claimThought(claims[0].text)
	}
	if e.verb == itemAdded {
		up.reconcile(claims, up.prefill)
		return
	}
	up.reconcile(claims, up.claim)
	// An unknown item that has no call_id is not for the client to run, so its status is its own affair.
	up.cut = up.cut || e.item.status == wire.Incomplete && (!up.isCall() || up.isTool() || up.callID != "")
	if e.verb == itemDone || e.finishes {
		up.done = true
		up.finishThought()
		up.mendArguments()
		up.awaitingArguments = up.lacksArguments()
	}
}

// reconcileKind handles a call that has come back as another kind. A function or
// custom call keeps the kind that the client may have seen, and takes the item's
// input only if that continues its own. A call of any other kind waits until it
// is done, so it can still change.
func (up *upstreamItem) reconcileKind(item *snapshot) {
	if !up.isTool() && !up.shown {
		up.kind, up.fields = item.kind, nil
		return
	}
	input := item.text()
	item.claims, item.fields = nil, nil
	if up.isTool() && (isPlaceholder(up.Text()) || related(input, up.Text())) {
		item.claims = []claim{{channel: callChannel(up.kind), text: input}}
	}
}

// takeNames keeps the first call id and name, because the client may have had them.
func (up *upstreamItem) takeNames(e *event) {
	up.callID, up.name = cmp.Or(up.callID, e.callID), cmp.Or(up.name, e.function)
	up.latestName = cmp.Or(e.function, up.latestName)
}

// takeOpaque takes a message's parts that hold no text. Such a part may come
// empty at first, so the fullest form of each is kept.
func (up *upstreamItem) takeOpaque(parts []rawjson.Value) {
	for i, part := range parts {
		if i == len(up.opaque) {
			up.opaque = append(up.opaque, nil)
		}
		if growth := len(part) - len(up.opaque[i]); growth >= 0 {
			up.opaque[i] = part
			up.revision++
			up.step.size += int64(growth)
		}
	}
}
