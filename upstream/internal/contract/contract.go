// Package contract says what becomes of each part of a request on its way to each
// upstream API. The rule is to do what was asked, to refuse it by name, or to say in
// the response that it was left out. table.go has a clause for every field, tool type
// and item type of OpenAI's SDK, and the manual's table is written from it.
package contract

import (
	"iter"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// A Fate is what becomes of a part of a request.
type Fate uint8

// The fates.
const (
	Sent     Fate = iota // the upstream gets it, in the form that its API has
	Ours                 // statefuld acts on it, so the upstream need not
	Taken                // the same, but a turn takes it out first; a library's caller who sends it is refused
	Needless             // it changes nothing in the answer, and is left out with no word
	Dropped              // it is left out, and the response says so
	Refused              // the answer would be wrong without it, so the request is refused
)

// A Form is one of the ways in which a request is written for an upstream.
type Form uint8

// The forms.
const (
	Plain Form = iota // the Responses API, lowered
	Chat
	Messages
	Native // the Responses API, as the client wrote it
)

// Fates has a fate for each [Form].
type Fates [4]Fate

// A Clause says what becomes of one part of a request.
type Clause struct {
	// Name is that of a field, "field.member", or one of the prefixes and a type or a value.
	Name  string
	Fates Fates
	// Idle lists values, as JSON, that ask for no more than their absence does.
	Idle []string
	Note string // for the manual
}

// The prefixes of the names of tool types, tools' members, item types and the values of include.
const (
	Tool       = "tools."
	ToolMember = "tools[]."
	Item       = "input."
	Include    = "include."
)

// Logprobs is the name of the value of include that asks for them.
const Logprobs = Include + "message.output_text.logprobs"

// These name what a program loses although the tool or the message is sent.
const (
	Grammar    = ToolMember + "format"    // nothing enforces a custom tool's grammar
	Prefill    = Item + "prefill"         // the model answers the last assistant message, and does not continue it
	Unanswered = Item + "unanswered_call" // a call has no output, so the model reads that it was aborted
)

var byName = func() map[string]Clause {
	clauses := map[string]Clause{}
	for _, clause := range Table {
		clauses[clause.Name] = clause
	}
	return clauses
}()

// FateOf returns what becomes of a setting. One that the table lacks is sent only in the native form.
func FateOf(setting rawjson.Member, form Form) Fate {
	clause, isKnown := byName[setting.Name]
	if !isKnown {
		clause.Fates = nativeOnly
	}
	fate := clause.Fates[form]
	if (fate == Dropped || fate == Refused || fate == Taken) && clause.isIdle(setting.Value) {
		return Needless
	}
	return fate
}

// Matters reports whether a response must tell of a setting that was not sent, whatever the reason.
func Matters(setting rawjson.Member) bool {
	clause := byName[setting.Name]
	return !clause.isIdle(setting.Value) && clause.Fates[Plain] != Ours && clause.Fates[Plain] != Needless
}

func (c Clause) isIdle(value rawjson.Value) bool {
	return value.Blank() || slices.Contains(c.Idle, string(value))
}

// groups are the fields whose members each have a clause.
var groups = []string{"reasoning", "text", "prompt_cache_options", "stream_options", "access_programs", "image"}

// Settings yields a field under the names that the table has for it: its own, or those
// of its members. It leaves out what is null.
func Settings(field rawjson.Member) iter.Seq[rawjson.Member] {
	var settings rawjson.Object
	switch {
	case field.Name == "include":
		for value := range field.Value.Elements() {
			settings = append(settings, rawjson.Field(Include+value.Str(), value))
		}
	case field.Value.Kind() == '{' && slices.Contains(groups, field.Name):
		for name, value := range field.Value.Members() {
			settings = append(settings, rawjson.Field(field.Name+"."+string(name), value))
		}
	default:
		settings = rawjson.Object{field}
	}
	return slices.Values(slices.DeleteFunc(settings, func(m rawjson.Member) bool { return m.Value.Null() }))
}

// Names is a list of what was left out of a request. Clients choose some of the names, so it has a bound.
type Names []string

const maxNames, maxNameLength = 64, 100

// With returns the list with more names, each once.
func (n Names) With(names ...string) Names {
	for _, name := range names {
		name = strings.ToValidUTF8(name[:min(len(name), maxNameLength)], "")
		if len(n) < maxNames && !slices.Contains(n, name) {
			n = append(slices.Clip(n), strings.Clone(name))
		}
	}
	return n
}
