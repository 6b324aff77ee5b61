package delta

// An agreement is the result of comparing one thing that an event says with
// what is known of an item.
type agreement int

const (
	unknown agreement = iota // one side does not say
	agrees
	differs
)

func agreementOf(bothKnown, same bool) agreement {
	switch {
	case !bothKnown:
		return unknown
	case same:
		return agrees
	}
	return differs
}

func compareNames(a, b string) agreement { return agreementOf(a != "" && b != "", a == b) }

// count returns how many of the results are the wanted one.
func count(want agreement, results ...agreement) int {
	n := 0
	for _, result := range results {
		if result == want {
			n++
		}
	}
	return n
}

// evidence is what speaks for and against an event being about an item.
type evidence struct {
	up *upstreamItem
	e  *event

	index, id, callID agreement // the identifiers
	kind, name        agreement

	text      agreement // agrees if one text is the start of the other
	equalText bool      // the texts differ at most in spacing, or in the order of JSON members

	steadyConflict bool // an identifier differs that the upstream has so far kept steady
}

// matches returns the number of identifiers that agree.
func (ev evidence) matches() int { return count(agrees, ev.index, ev.id, ev.callID) }

// conflicts returns the number of identifiers that differ.
func (ev evidence) conflicts() int { return count(differs, ev.index, ev.id, ev.callID) }

// consistent reports whether some identifier agrees, and none differs.
func (ev evidence) consistent() bool { return ev.matches() > 0 && ev.conflicts() == 0 }

func (ev evidence) sharesAnID() bool { return ev.id == agrees || ev.callID == agrees }

// compareIdentifiers returns the evidence of everything but the text.
func compareIdentifiers(up *upstreamItem, e *event) evidence {
	// llama.cpp puts the call_id in the item_id of its deltas.
	knownID := e.id == up.id || e.id == up.latestID || e.id == up.callID
	return evidence{
		up: up, e: e,
		index:  agreementOf(e.index >= 0 && up.index >= 0, e.index == up.index),
		id:     agreementOf(e.id != "" && (up.latestID != "" || knownID), knownID),
		callID: compareNames(e.callID, up.callID),
		kind:   compareNames(e.kind, up.kind),
		name:   agreementOf(e.function != "" && up.name != "", e.function == up.name || e.function == up.latestName),
	}
}

// compareText adds the evidence of the whole text, if the event has one.
func (ev *evidence) compareText() {
	e, up := ev.e, ev.up
	if e.item != nil {
		ev.text, ev.equalText = up.compareText(e.item.text(), up.Text())
		return
	}
	if e.verb == textDone && up.track(e.channel).current != nil {
		// An unrelated text is no conflict here, as it may be the item's next part.
		text, equal := up.compareText(textOf(e.text), up.track(e.channel).current.value())
		if text == agrees {
			ev.text, ev.equalText = text, equal
		}
	}
}

// compareText compares what an event says with what the item has.
func (up *upstreamItem) compareText(said, have []byte) (result agreement, equal bool) {
	said, have, equal = up.alike(said, have)
	return agreementOf(!isPlaceholder(said) && !isPlaceholder(have), equal || related(said, have)), equal
}

// habits is what the stream so far has shown of the upstream's identifiers.
type habits struct{ index, id, callID habit }

type habit struct {
	steady     bool // it has stayed the same within an item
	unreliable bool // it has changed within an item
}

// learn takes the evidence of an event that was found to be about its item.
func (h *habits) learn(ev evidence) {
	h.index.learn(ev.index)
	h.id.learn(ev.id)
	h.callID.learn(ev.callID)
}

func (h *habit) learn(result agreement) {
	h.steady = h.steady || result == agrees
	h.unreliable = h.unreliable || result == differs
}

// interpret reads the evidence in the light of the habits. A change in an
// unreliable identifier means nothing, and a change in a steady one means much.
func (h *habits) interpret(ev evidence) evidence {
	read := func(h habit, result agreement) agreement {
		if result != differs {
			return result
		}
		if h.unreliable {
			return unknown
		}
		ev.steadyConflict = ev.steadyConflict || h.steady
		return differs
	}
	ev.index, ev.id, ev.callID = read(h.index, ev.index), read(h.id, ev.id), read(h.callID, ev.callID)
	return ev
}
