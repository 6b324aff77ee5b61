package delta

import (
	"cmp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// takeItem takes an event that has a whole item, or an entry of the terminal event's list.
func (s *Stream) takeItem(src *source, e *event) {
	if e.verb == itemAdded && src.announced || e.verb == itemDone && src.done {
		s.repairs |= repair.RepeatedEvent
	}
	if e.verb != itemAdded && !src.announced {
		s.repairs |= repair.MissingAdded
	}
	if e.kind != src.kind || compareNames(e.function, src.name) == differs {
		s.repairs |= repair.ChangedCall
	}
	if e.kind != src.kind {
		src.reconcileKind(e.item)
	}
	src.takeNames(e)
	src.takeFields(e.id, e.item.fields)
	src.takeOpaque(e.item.opaque)
	if !src.isSettledCall() {
		s.takeContent(src, e)
	}
	src.announced = src.announced || e.verb == itemAdded
	src.compareWithOriginal()
	s.enqueue(src)
}

// takeContent takes the texts of a whole item, and what it says of its own end.
func (s *Stream) takeContent(src *source, e *event) {
	s.noteEarlierReasoning(src)
	if e.verb != itemAdded {
		whole := e.item.text()
		src.dropHalfTag(whole)
		s.flushThought(src)
		src.recover(whole)
	}
	claims := e.item.claims
	s.takeThought(src, e.item.thought)
	if len(claims) > 0 && claims[0].channel == outputText {
		claims[0].text = s.claimThought(src, claims[0].text)
	}
	if e.verb == itemAdded {
		src.reconcile(claims, src.prefill)
		return
	}
	src.reconcile(claims, src.claim)
	// An unknown item that has no call_id is not for the client to run, so its status is its own affair.
	src.cut = src.cut || e.item.status == wire.Incomplete && (!src.isCall() || src.isTool() || src.callID != "")
	if e.verb == itemDone || e.finishes {
		src.done = true
		s.finishThought(src)
		s.mendArguments(src)
		src.awaitingArguments = src.lacksArguments()
	}
}

// reconcileKind handles a call that has come back as another kind. A function or
// custom call keeps the kind that the client may have seen, and takes the item's
// input only if that continues its own. A call of any other kind waits until it
// is done, so it can still change.
func (src *source) reconcileKind(item *snapshot) {
	if !src.isTool() && !src.shown {
		src.kind, src.fields = item.kind, nil
		return
	}
	input := item.text()
	item.claims, item.fields = nil, nil
	if src.isTool() && (isPlaceholder(src.text()) || related(input, src.text())) {
		item.claims = []claim{{channel: callChannel(src.kind), text: input}}
	}
}

// takeNames keeps the first call id and name, because the client may have had them.
func (src *source) takeNames(e *event) {
	src.callID, src.name = cmp.Or(src.callID, e.callID), cmp.Or(src.name, e.function)
	src.latestName = cmp.Or(e.function, src.latestName)
}

// takeFields lets later values win until the item is done. After that they only fill gaps.
func (src *source) takeFields(id string, fields rawjson.Object) {
	if id != "" && (!src.done || src.id == "") {
		src.id = id
	}
	for _, m := range fields {
		old := src.fields.Get(m.Name)
		if old.Blank() && len(src.fields) < wire.MaxMembers || !src.done && !m.Value.Blank() && old != nil {
			src.fields = src.fields.With(m)
			src.size += int64(len(m.Value) - len(old))
			if old == nil {
				src.size += int64(len(m.Name))
			}
		}
	}
}

// takeOpaque takes a message's parts that hold no text. Such a part may come
// empty at first, so the fullest form of each is kept.
func (src *source) takeOpaque(parts []rawjson.Value) {
	for i, part := range parts {
		if i == len(src.opaque) {
			src.opaque = append(src.opaque, nil)
		}
		if growth := len(part) - len(src.opaque[i]); growth >= 0 {
			src.opaque[i] = part
			src.size += int64(growth)
		}
	}
}
