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
func (s *Stream) takeDamaged(data []byte) {
	var e event
	e.read(readableStart(data))
	switch {
	case e.holdsNothingOfTheAnswer():
	case e.namesItsText():
		src := s.sources.sourceOf(&e)
		src.streamed = true
		src.markDamaged()
		s.enqueue(src)
	case s.markUnfinished(e.index):
		s.nextMayBeDamaged = true // It may also have been the first event of the next item.
	default:
		s.lostItems = append(s.lostItems, e.index)
		s.size += overhead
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

// markUnfinished marks every unfinished source that may be at an output index,
// which is -1 if it is not known. It reports whether there was any.
func (s *Stream) markUnfinished(index int) bool {
	found := false
	for _, src := range s.sources.all {
		if !src.done && !src.madeByUs && (index < 0 || src.index < 0 || src.index == index) {
			src.markDamaged()
			found = true
		}
	}
	return found
}

// markDamaged leaves a finished source alone, since its whole form has come.
func (src *source) markDamaged() { src.damaged = src.damaged || !src.done }

// inheritDamage is for a source whose first event is e. If that event shows that
// the item had begun already, the item is the one whose start was just lost.
func (s *Stream) inheritDamage(src *source, e *event) {
	hadBegun := e.item == nil || e.verb == itemDone && src.isTool() && isBlank(e.item.text())
	src.damaged, s.nextMayBeDamaged = s.nextMayBeDamaged && hadBegun, false
	last := len(s.lostItems) - 1
	if last < 0 {
		return
	}
	lostIndex := s.lostItems[last]
	if lostIndex >= 0 && lostIndex == e.index || lostIndex < 0 && hadBegun {
		s.lostItems, src.damaged = s.lostItems[:last], true
	}
}

// recoverLostItems forgets the lost items that a terminal list of this length covers.
func (s *Stream) recoverLostItems(listed int) {
	s.lostItems = slices.DeleteFunc(s.lostItems, func(index int) bool { return max(index, 0) < listed })
}

// skipDelta takes a delta that follows damage. Sending it would show the client
// a text with a gap, so it only raises the length that the whole form must have.
func (src *source) skipDelta(e *event) {
	if src.leastLength == 0 {
		for _, t := range src.texts {
			src.leastLength += len(squeeze(t.body[:t.received]))
		}
	}
	// Half of a character reads as U+FFFD, which the whole form will not have.
	src.leastLength += len(squeeze(bytes.ReplaceAll(textOf(e.text), []byte("\uFFFD"), nil)))
	src.streamed = true
}

// recover takes a text that an event gives as the whole of the source's. Gateways
// also erase and shorten final texts, and such a text proves nothing.
func (src *source) recover(whole []byte) {
	if !src.damaged {
		return
	}
	have, said := squeeze(src.text()), squeeze(whole)
	shortened := len(said) < len(have) && (isPlaceholder(said) || bytes.HasPrefix(have, said)) || len(said) < src.leastLength
	src.damaged = shortened || len(whole) == 0 && (src.isTool() || src.kind == wire.Message || src.streamed)
}

// hasDamage reports whether any damage has not been made up for.
func (s *Stream) hasDamage() bool {
	return len(s.lostItems) > 0 || slices.ContainsFunc(s.sources.all, func(src *source) bool { return src.damaged })
}
