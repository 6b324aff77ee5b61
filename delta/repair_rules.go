package delta

import "github.com/statefuld/statefuld/internal/wire"

// A rule decides, where it applies, whether an event is about an item.
type rule struct {
	name    string
	scope   scope
	verdict verdict
	applies func(ev evidence) bool
}

// A scope is the events that a rule is for.
type scope int

const (
	inStream   scope = iota // events that come before the terminal one
	inTerminal              // the items that the terminal event lists
)

type verdict bool

const (
	sameItem  verdict = true
	otherItem verdict = false
)

// rules answers the question "which item is this event about?". Upstreams omit,
// change and reuse every identifier, so none of them decides alone.
//
// For each candidate item, the first rule that applies gives the verdict, and
// a candidate to which none applies is another item. If several candidates are
// the same item, the one with the earliest rule wins. If there is none, the
// event starts a new item.
var rules = []rule{
	// A thought that we took out of a message has no identifiers, so nothing would
	// speak against it when the upstream goes on to send reasoning of its own.
	{"made by us", inStream, otherItem, func(ev evidence) bool {
		return ev.up.madeByUs
	}},
	// Some servers type the parts of a reasoning item as output_text. Any other
	// event of a message is about a message, even under a reasoning item's id.
	{"a message is not a thought", inStream, otherItem, func(ev evidence) bool {
		return ev.up.kind == wire.Reasoning && ev.kind == differs && !ev.isMistypedThought()
	}},
	// Gateways change a call's name or kind on the way, but calls to two tools can
	// also share an identifier.
	{"a call to another tool", inStream, otherItem, func(ev evidence) bool {
		return ev.up.isCall() && (ev.name == differs || ev.kind == differs) && !ev.isRenamedCall()
	}},

	// An added event may be sent again while its item is under way.
	{"announced again", inStream, sameItem, func(ev evidence) bool {
		return ev.e.verb == itemAdded && !ev.up.done && !ev.up.looksWhole() && ev.consistent()
	}},
	// Any other second added event starts a new item, whatever it reuses.
	{"announced anew", inStream, otherItem, func(ev evidence) bool {
		return ev.e.verb == itemAdded && ev.up.announced
	}},

	// Where unfinished items share their identifiers, a whole text tells them apart.
	{"unfinished, with this text", inStream, sameItem, func(ev evidence) bool {
		return !ev.up.done && ev.consistent() && ev.text == agrees
	}},
	// This is the rule for a well-formed stream, even if its items overlap.
	{"unfinished, with these identifiers", inStream, sameItem, func(ev evidence) bool {
		return !ev.up.done && ev.consistent()
	}},

	// An item's done event may overtake its deltas. An index alone does not tie a
	// delta to a message that is fully streamed, because the next one may reuse it.
	{"a late delta", inStream, sameItem, func(ev evidence) bool {
		return ev.e.verb == textDelta && ev.consistent() && (ev.id == agrees || ev.up.isCall() || ev.up.lacksDeltas())
	}},
	// The events that frame an item or a part may come after the item's done event.
	{"a late frame", inStream, sameItem, func(ev evidence) bool {
		return ev.e.verb != textDelta && ev.e.verb != itemDone && ev.consistent()
	}},
	// A done event may be sent twice.
	{"done again", inStream, sameItem, func(ev evidence) bool {
		return ev.e.verb == itemDone && ev.consistent() && ev.text != differs
	}},
	// A second done event may also correct the first. With another text it is
	// usually a new item that reuses the identifiers, but not if the item has gone
	// on since, or lacks its arguments, or is a call that was announced only once.
	{"done again, corrected", inStream, sameItem, func(ev evidence) bool {
		return ev.e.verb == itemDone && ev.consistent() &&
			(ev.up.resumed || ev.up.awaitingArguments || ev.callID == agrees && ev.up.announced)
	}},

	// Some servers send neither ids nor indexes, and stream one item at a time.
	{"unfinished, with nothing against it", inStream, sameItem, func(ev evidence) bool {
		return !ev.up.done && ev.conflicts() == 0
	}},
	// Such a server, too, may repeat an item's last events. If it announces its
	// items, a new one would have been announced.
	{"finished, with nothing against it", inStream, sameItem, func(ev evidence) bool {
		return ev.conflicts() == 0 && ev.text != differs && (ev.e.verb == textDone || ev.e.verb == itemDone && ev.up.announced)
	}},
	// A gateway that sends a call's done event twice may renew its id or its index.
	{"a call done again elsewhere", inStream, sameItem, func(ev evidence) bool {
		return ev.e.verb == itemDone && ev.up.done && ev.callID == agrees && ev.text != differs && (ev.id == agrees || ev.index != differs)
	}},
	// Apart from those repeats, a finished item is left alone, so that the next one
	// can reuse its id or its index.
	{"finished", inStream, otherItem, func(ev evidence) bool {
		return ev.up.done
	}},

	// From here on an identifier conflicts. If the upstream has been keeping that
	// one steady, it has gone on to another item without closing this one, unless
	// the event has this item's very text (and, for a call, another identifier).
	{"a steady identifier changed", inStream, otherItem, func(ev evidence) bool {
		provedByText := ev.equalText && (ev.up.isText() || ev.matches() > 0)
		return ev.up.streamed && ev.steadyConflict && !provedByText
	}},
	// Gateways renew an item's identifiers on the way, but seldom all of them.
	{"as much for it as against it", inStream, sameItem, func(ev evidence) bool {
		return ev.matches()+count(agrees, ev.text) >= ev.conflicts()+count(differs, ev.text)
	}},
	// An upstream that announces its items would have announced a new one. But some
	// announce late, so another index counts only for an item that has had no content.
	{"announced, with one identifier changed", inStream, sameItem, func(ev evidence) bool {
		return ev.up.announced && ev.conflicts() == 1 && ev.text != differs && (ev.index != differs || ev.up.awaitsContent())
	}},
	// Some gateways send no indexes, and give each delta of a text an id of its own.
	{"a text whose id rotates", inStream, sameItem, func(ev evidence) bool {
		return ev.up.isText() && ev.id == differs && ev.index != differs && ev.text != differs
	}},

	// Gateways often build the terminal event's list anew, with other identifiers.
	// Each of these rules goes through the whole list before the next one starts.

	// An item is listed once, so a like entry is another item. The exception is a
	// plain copy of an entry.
	{"already listed", inTerminal, otherItem, func(ev evidence) bool {
		isCopy := ev.sharesAnID() && ev.consistent() && ev.equalText
		return ev.up.listed && !isCopy
	}},
	// This is the rule for a well-formed list. A nameless call is not yet given a
	// named entry, since that may be another call's which shares its call id.
	{"listed as it was streamed", inTerminal, sameItem, func(ev evidence) bool {
		return ev.sharesAnID() && ev.consistent() && ev.text != differs && ev.name != differs && !ev.namesAnEmptyCall()
	}},
	// The ids are renewed. Arguments may be spaced or ordered otherwise. Empty
	// items pair off here too, or the next rules would take one for a real item.
	{"listed with the same content", inTerminal, sameItem, func(ev evidence) bool {
		return ev.equalText && ev.name != differs || ev.bothEmpty()
	}},
	// An id is kept, and the text, the name or the kind has changed. A call that
	// still lacks its input may have a new call id too.
	{"listed under one of its ids", inTerminal, sameItem, func(ev evidence) bool {
		return ev.sharesAnID() && ev.callID != differs || ev.id == agrees && ev.up.awaitsContent()
	}},
	// The ids are renewed, and the stream or the list has only a part of the text.
	{"listed in its turn", inTerminal, sameItem, func(ev evidence) bool {
		return ev.text != differs && ev.name != differs && ev.kind == agrees
	}},
	// The ids are renewed, and a call is renamed as well.
	{"listed under another name", inTerminal, sameItem, func(ev evidence) bool {
		return ev.equalText
	}},
	// The ids are renewed and the text is corrected. The entry is still the item
	// that was in its place, or one that was waiting for its end.
	{"listed in its place", inTerminal, sameItem, func(ev evidence) bool {
		return (ev.index == agrees || !ev.up.done) && (ev.name == agrees || ev.name == unknown && ev.kind == agrees)
	}},
}

func (ev evidence) namesAnEmptyCall() bool { return ev.up.isEmpty() && ev.e.function != "" }

// bothEmpty reports whether neither a listed item nor the item has a name or words.
func (ev evidence) bothEmpty() bool {
	return ev.up.isEmpty() && ev.e.function == "" && isBlank(ev.e.item.text())
}

// isMistypedThought reports whether an event that is typed as a message's is
// about an unfinished reasoning item. Deltas need more proof than part events,
// since a gateway may stream the answer under the identifiers of the reasoning.
func (ev evidence) isMistypedThought() bool {
	if ev.up.done || ev.e.item != nil || !ev.consistent() {
		return false
	}
	return ev.e.isPartEvent || ev.id == agrees && !ev.up.hadReasoningDeltas
}

// isRenamedCall reports whether the identifiers show that an event is about a
// call, although it has another name or kind.
func (ev evidence) isRenamedCall() bool {
	if ev.up.done {
		return ev.sharesAnID() && ev.text != differs
	}
	if ev.callID == agrees {
		return ev.index != differs
	}
	return ev.consistent() && (ev.id == agrees || ev.e.verb != itemAdded)
}
