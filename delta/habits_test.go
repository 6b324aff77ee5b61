package delta_test

import (
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// faults is the habits of one gateway, and of the model behind it. The first
// value that a comment lists is the one that is no fault.
type faults struct {
	// How items are told apart.
	IDs     string // kept, omitted, rotated, reused, or renewed in the terminal event
	Indexes string // kept, omitted or reused
	CallIDs string // kept, omitted, shared, or renewed in the terminal event

	// Which events are sent.
	Added  string // empty, prefilled, late or omitted
	Deltas string // all, some (they stop early), none, or damaged (one of them is cut off)
	Done   string // whole, erased, twice, late (all at the end) or omitted
	Output string // of the terminal event: whole, empty, or respaced (arguments gain a space)
	End    string // completed, renamed or sentinel

	// What changes about a call after its added event: nothing, its name, its
	// type, or only the names of the events that stream its input.
	CallChange string // none, name, type or events

	// What the model's server gets wrong.
	Arguments string // clean, doubled, prefixed (with {}), or joined (with those of a second call)
	ThinkTags string // none, paired, closing (alone, after a reasoning item), or mirrored (in a reasoning item too)

	NoPartEvents, NoPartIndexes bool
	Interleaved                 bool // an item starts before the last one is done
	EventsTwice                 bool
	Strays                      bool // harmless lines come between the events
	SplitCharacters             bool
	ThoughtsTypedAsText         bool // a reasoning item's parts have the type output_text
	BlankMessages               bool // around calls
	NamelessCalls               bool // with no arguments either
	HostedResults               bool // that end as incomplete
}

// drawFaults returns a mix of faults after which the answer can still be known.
func drawFaults(t *rapid.T) faults {
	pick := func(label, options string) string { return rapid.SampledFrom(strings.Fields(options)).Draw(t, label) }
	flip := func(label string) bool { return rapid.Bool().Draw(t, label) }
	f := faults{
		IDs:                 pick("ids", "kept omitted rotated reused renewed"),
		Indexes:             pick("indexes", "kept omitted reused"),
		CallIDs:             pick("call ids", "kept omitted shared renewed"),
		Added:               pick("added", "empty prefilled late omitted"),
		Deltas:              pick("deltas", "all some none damaged"),
		Done:                pick("done", "whole erased twice late omitted"),
		Output:              pick("output", "whole empty respaced"),
		End:                 pick("end", "completed renamed sentinel"),
		CallChange:          pick("call change", "none name type events"),
		Arguments:           pick("argument fault", "clean clean doubled prefixed joined"),
		ThinkTags:           pick("think tags", "none none paired closing mirrored"),
		NoPartEvents:        flip("no part events"),
		NoPartIndexes:       flip("no part indexes"),
		Interleaved:         flip("interleaved"),
		EventsTwice:         flip("events twice"),
		Strays:              flip("strays"),
		SplitCharacters:     flip("split characters"),
		ThoughtsTypedAsText: flip("thoughts typed as text"),
		BlankMessages:       flip("blank messages"),
		NamelessCalls:       flip("nameless calls"),
		HostedResults:       flip("hosted results"),
	}
	f.keepItemsApart()
	f.keepTextsWhole()
	f.keepChangesTraceable()
	return f
}

// replace sets a habit to another value, if it has one of the given ones.
func replace(habit *string, with string, values ...string) {
	if slices.Contains(values, *habit) {
		*habit = with
	}
}

func (f *faults) streamsSteadyIDs() bool     { return f.IDs == "kept" || f.IDs == "renewed" }
func (f *faults) streamsSteadyCallIDs() bool { return f.CallIDs == "kept" || f.CallIDs == "renewed" }
func (f *faults) announcesFirst() bool       { return f.Added == "empty" || f.Added == "prefilled" }
func (f *faults) listsOutput() bool          { return f.Output != "empty" }

// finishesInTurn reports whether each item comes whole before the next one starts.
func (f *faults) finishesInTurn() bool {
	return !f.Interleaved && (f.Done == "whole" || f.Done == "twice")
}

// keepItemsApart takes back the faults that would leave no way to tell one item from another.
func (f *faults) keepItemsApart() {
	// With neither an id nor an index to go by, items must come strictly one
	// after another, each with its added and its done.
	if !f.streamsSteadyIDs() && f.Indexes != "kept" {
		f.Interleaved = false
		replace(&f.CallIDs, "kept", "omitted", "shared")
		replace(&f.Added, "empty", "late", "omitted")
		replace(&f.Done, "whole", "late", "omitted")
	}
	// A reused index under a new id looks just like a new id under the right
	// index. Only an added event shows which of them is wrong.
	if f.IDs == "reused" || f.IDs == "rotated" || f.Indexes == "reused" {
		replace(&f.Added, "empty", "late", "omitted")
	}
	// Ids alone count only once two events have shown that they do not rotate.
	if f.Indexes != "kept" && !f.announcesFirst() {
		// A nameless call has only one such event, so the next call's id would look like its own.
		f.NoPartEvents, f.NamelessCalls = false, false
	}
}

// keepTextsWhole takes back the faults that would lose words, or send them too late.
func (f *faults) keepTextsWhole() {
	// With no terminal event, only its done says that a custom call is whole.
	if f.End == "sentinel" {
		f.Output = "empty"
		replace(&f.Done, "whole", "omitted")
	}
	// Some event must have the whole of each text, and a call's name.
	if f.Done == "erased" && f.NoPartEvents && f.Added != "prefilled" && !f.listsOutput() {
		f.Deltas = "all"
	}
	if f.Done == "omitted" && !f.listsOutput() && (f.Added == "omitted" || f.Deltas != "all") {
		f.Done = "whole"
	}
	if !f.finishesInTurn() {
		// A gap in a text can be filled only before what follows it is sent.
		replace(&f.Deltas, "all", "some", "damaged")
		// A thought is known for a copy only if the original came before it.
		replace(&f.ThinkTags, "paired", "mirrored")
	}
	// If the damaged delta had the tag, the thought would be sent as the answer.
	if f.Deltas == "damaged" {
		f.ThinkTags = "none"
	}
}

// keepChangesTraceable lets an item's name or type be wrong only where an added
// event has told the truth, and an id ties the later events to it.
func (f *faults) keepChangesTraceable() {
	if !f.announcesFirst() {
		f.CallChange, f.ThoughtsTypedAsText = "none", false
	}
	if !f.streamsSteadyCallIDs() {
		replace(&f.CallChange, "none", "name", "type")
	}
	// If the terminal event renews every id, only the streamed input ties a changed call to it.
	if f.CallIDs == "renewed" && f.IDs != "kept" && f.Deltas != "all" {
		replace(&f.CallChange, "none", "name", "type")
	}
	if !f.streamsSteadyIDs() {
		replace(&f.CallChange, "none", "events")
		f.ThoughtsTypedAsText = false
	}
	// Arguments may be spelled anew only once the client's spelling is settled.
	if f.Deltas != "all" && !f.finishesInTurn() {
		replace(&f.Output, "whole", "respaced")
	}
}
