package delta

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// An event that is not valid JSON may have held a part of the answer. The items
// that it can have been about are marked as damaged, and the response fails
// unless each of them comes again in its whole form.

// takeDamaged marks what a damaged event may have been about.
func (r *Repairer) takeDamaged(data []byte) {
	var e event
	e.read(readableStart(data))
	switch {
	case e.holdsNothingOfTheAnswer():
	case e.namesItsText():
		up := r.items.itemOf(&e)
		up.streamed = true
		up.markDamaged()
		up.enqueue()
	case r.markUnfinished(e.index):
		r.nextMayBeDamaged = true // It may also have been the first event of the next item.
	default:
		r.lostItems = append(r.lostItems, e.index)
		r.step.size += overhead
	}
}

func (e *event) holdsNothingOfTheAnswer() bool { return e.verb == lifecycle || e.verb == progress }

// namesItsText reports whether the event is about a text, and says of which item.
func (e *event) namesItsText() bool {
	return e.channel != nil && e.verb != stray && (e.id != "" || e.index >= 0)
}

// readableStart returns an object with the members that come whole before the damage.
func readableStart(data []byte) rawjson.Value {
	var members rawjson.Object
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, _ = decoder.Token() // This is the opening brace, which made it count as damaged.
	for {
		token, _ := decoder.Token()
		name, isName := token.(string)
		var value json.RawMessage
		// A number at the very end may have lost some digits.
		if !isName || decoder.Decode(&value) != nil || decoder.InputOffset() == int64(len(data)) {
			return members.Raw()
		}
		members = append(members, rawjson.Field(name, rawjson.Value(value)))
	}
}

// markUnfinished marks every unfinished item that may be at an output index,
// which is -1 if it is not known. It reports whether there was any.
func (r *Repairer) markUnfinished(index int) bool {
	found := false
	for _, up := range r.items.known() {
		if !up.done && !up.madeByUs && (index < 0 || up.index < 0 || up.index == index) {
			up.markDamaged()
			found = true
		}
	}
	return found
}

// markDamaged leaves a finished item alone, since its whole form has come.
func (up *upstreamItem) markDamaged() { up.damaged = up.damaged || !up.done }

// inheritDamage is for an item whose first event is e. If that event shows that
// the item had begun already, the item is the one whose start was just lost.
func (r *Repairer) inheritDamage(up *upstreamItem, e *event) {
	hadBegun := e.item == nil || e.verb == itemDone && up.isTool() && isBlank(e.item.text())
	up.damaged, r.nextMayBeDamaged = r.nextMayBeDamaged && hadBegun, false
	last := len(r.lostItems) - 1
	if last < 0 {
		return
	}
	lostIndex := r.lostItems[last]
	if lostIndex >= 0 && lostIndex == e.index || lostIndex < 0 && hadBegun {
		r.lostItems, up.damaged = r.lostItems[:last], true
	}
}

// recoverLostItems forgets the lost items that a terminal list of this length covers.
func (r *Repairer) recoverLostItems(listed int) {
	r.lostItems = slices.DeleteFunc(r.lostItems, func(index int) bool { return max(index, 0) < listed })
}

// skipDelta takes a delta that follows damage. Sending it would show the client
// a text with a gap, so it only raises the length that the whole form must have.
func (up *upstreamItem) skipDelta(e *event) {
	if up.leastLength == 0 {
		for _, t := range up.texts {
			up.leastLength += len(squeeze(t.body[:t.received]))
		}
	}
	// Half of a character reads as U+FFFD, which the whole form will not have.
	up.leastLength += len(squeeze(bytes.ReplaceAll(textOf(e.text), []byte("\uFFFD"), nil)))
	up.streamed = true
}

// recover takes a text that an event gives as the whole of the item's. Gateways
// also erase and shorten final texts, and such a text proves nothing.
func (up *upstreamItem) recover(whole []byte) {
	if !up.damaged {
		return
	}
	have, said := squeeze(up.Text()), squeeze(whole)
	shortened := len(said) < len(have) && (isPlaceholder(said) || bytes.HasPrefix(have, said)) || len(said) < up.leastLength
	up.damaged = shortened || len(whole) == 0 && (up.isTool() || up.kind == wire.Message || up.streamed)
}

// hasDamage reports whether any damage has not been made up for.
func (r *Repairer) hasDamage() bool {
	return len(r.lostItems) > 0 || slices.ContainsFunc(r.items.known(), func(up *upstreamItem) bool { return up.damaged })
}
