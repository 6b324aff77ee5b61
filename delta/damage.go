package delta

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// An event that is not valid JSON may have held a part of the answer. The items
// that it can have been about are marked as damaged, and the response fails
// unless each of them comes again in its whole form.

// takeDamaged marks what a damaged event may have been about.
func (s *Stream) takeDamaged(data []byte) {
	var e event
	e.read(readableStart(data))
	switch {
	case e.verb == lifecycle || e.verb == progress:
		// These hold nothing of the answer.
	case e.channel != nil && e.verb != stray && (e.id != "" || e.index >= 0):
		src := s.sources.sourceOf(&e)
		src.streamed = true
		src.markDamaged()
	case !s.markUnfinished(e.index):
		s.lostItems = append(s.lostItems, e.index)
		s.size += overhead
	}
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
	last := len(s.lostItems) - 1
	if last < 0 {
		return
	}
	lostIndex := s.lostItems[last]
	if lostIndex >= 0 && lostIndex == e.index || lostIndex < 0 && e.item == nil {
		s.lostItems, src.damaged = s.lostItems[:last], true
	}
}

// recoverLostItems forgets the lost items that a terminal list of this length covers.
func (s *Stream) recoverLostItems(listed int) {
	s.lostItems = slices.DeleteFunc(s.lostItems, func(index int) bool { return max(index, 0) < listed })
}

// recover takes a text that an event gives as the whole of the source's. Gateways
// also erase and shorten final texts, and such a text proves nothing.
func (src *source) recover(whole []byte) {
	if !src.damaged {
		return
	}
	have, said := squeeze(src.text()), squeeze(whole)
	shortened := len(said) < len(have) && (isPlaceholder(said) || bytes.HasPrefix(have, said))
	src.damaged = shortened || len(said) == 0 && (src.isTool() || src.streamed)
}

// hasDamage reports whether any damage has not been made up for.
func (s *Stream) hasDamage() bool {
	return len(s.lostItems) > 0 || slices.ContainsFunc(s.sources.all, func(src *source) bool { return src.damaged })
}
