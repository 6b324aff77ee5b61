package tools

import (
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// An Offer is a request as one model gets it, with functions in the place of the tools that statefuld runs for it.
// A nil Offer has no such tool.
type Offer struct {
	Fields rawjson.Object

	running []*hosted
	unbegun []*hosted
}

// Offer returns the offer for a model whose provider runs by itself the types of tool for which keeps
// is true. It returns nil if that leaves nothing for statefuld to run, or if h is nil.
func (h *Hosting) Offer(fields rawjson.Object, keeps func(toolType string) bool) *Offer {
	if h == nil {
		return nil
	}
	o := &Offer{}
	for _, one := range h.hosted {
		if keeps(one.tools[0].Get("type").Str()) {
			continue
		}
		if o.running = append(o.running, one); !one.isOpen {
			o.unbegun = append(o.unbegun, one)
		}
	}
	if o.running == nil {
		return nil
	}
	list := slices.DeleteFunc(slices.Collect(h.declared.Elements()), func(tool rawjson.Value) bool { return o.hostOf(tool) != nil })
	for _, one := range o.running {
		list = append(list, one.functions...)
	}
	var choice rawjson.Value
	if o.IsReady() {
		choice = o.choose(fields.Get("tool_choice"), h.isFreed)
	}
	o.Fields = o.withoutOurs(fields.With(rawjson.Field("tools", rawjson.Array(list...)), rawjson.Field("tool_choice", choice)))
	return o
}

// IsReady is false until the sessions that the offer needs have been begun and opened.
func (o *Offer) IsReady() bool { return o == nil || o.unbegun == nil }

// hostOf returns the host of a tool, or of an entry of tool_choice. It returns nil for one that statefuld does not run.
func (o *Offer) hostOf(tool rawjson.Value) *hosted {
	toolType := tool.Get("type").Str()
	for _, one := range o.running {
		if one.host.Runs(toolType) && !needsOpenAI(tool) {
			return one
		}
	}
	return nil
}

// withoutOurs leaves out the settings that statefuld acts on for the tools that it runs.
func (o *Offer) withoutOurs(fields rawjson.Object) rawjson.Object {
	if fields.Get("max_tool_calls") != nil && !HasHosted(fields.Get("tools")) {
		fields = fields.Without("max_tool_calls")
	}
	include := slices.Collect(fields.Get("include").Elements())
	if len(include) == 0 || !slices.ContainsFunc(o.running, func(one *hosted) bool { return one.host.Runs("web_search") }) {
		return fields
	}
	include = slices.DeleteFunc(include, func(value rawjson.Value) bool { return strings.HasPrefix(value.Str(), wire.SearchCall) })
	return fields.With(rawjson.Field("include", rawjson.Array(include...)))
}

// choose returns a tool_choice in terms of the functions.
func (o *Offer) choose(choice rawjson.Value, isFreed bool) rawjson.Value {
	auto, required := rawjson.Quote("auto"), rawjson.Quote("required")
	switch {
	case choice.Get("type").Str() == "allowed_tools":
		var entries []rawjson.Value
		for entry := range choice.Get("tools").Elements() {
			entries = append(entries, o.entriesFor(entry, false)...)
		}
		if isFreed {
			return allowedTools(auto, entries)
		}
		return allowedTools(choice.Get("mode"), entries)
	case choice.Str() != "required" && o.hostOf(choice) == nil:
		return choice
	case isFreed:
		return auto
	}
	entries := o.entriesFor(choice, true)
	if len(entries) == 1 {
		return entries[0]
	}
	return allowedTools(required, entries)
}

func allowedTools(mode rawjson.Value, entries []rawjson.Value) rawjson.Value {
	return rawjson.Object{rawjson.Text("type", "allowed_tools"), rawjson.Field("mode", mode), rawjson.Field("tools", rawjson.Array(entries...))}.Raw()
}

// entriesFor returns the entries of tool_choice that stand for one of the client's.
func (o *Offer) entriesFor(entry rawjson.Value, isForced bool) (entries []rawjson.Value) {
	one := o.hostOf(entry)
	if one == nil {
		return []rawjson.Value{entry}
	}
	for _, name := range one.session.Choose(entry, isForced) {
		entries = append(entries, rawjson.Object{rawjson.Text("type", "function"), rawjson.Text("name", one.sentNames[name])}.Raw())
	}
	return entries
}

// find returns the session that has a function, by the name that the model knows, and its own name for that.
func (o *Offer) find(sentName string) (Session, string) {
	for _, one := range o.running {
		for name, sent := range one.sentNames {
			if sent == sentName {
				return one.session, name
			}
		}
	}
	return nil, ""
}

// Takes reports whether a function, by the name that the model knows, is one of those that statefuld runs.
func (o *Offer) Takes(sentName string) bool {
	if o == nil {
		return false
	}
	session, _ := o.find(sentName)
	return session != nil
}

// Allows reports whether tool_choice lets the model call one of those functions. Not every provider sees to that.
func (o *Offer) Allows(sentName string) bool {
	choice := o.Fields.Get("tool_choice")
	if choice.Get("type").Str() != "allowed_tools" {
		return choice.Str() != "none"
	}
	return slices.ContainsFunc(slices.Collect(choice.Get("tools").Elements()), func(entry rawjson.Value) bool { return entry.Get("name").Str() == sentName })
}

// Call returns the job for a call of a function that the offer takes.
func (o *Offer) Call(sentName, arguments string) Job {
	session, name := o.find(sentName)
	return session.Call(name, arguments)
}

// SentName returns the name by which the model knows a session's function, which need not be on offer.
func (o *Offer) SentName(name string) string {
	if o != nil {
		for _, one := range o.running {
			if sent, isOffered := one.sentNames[name]; isOffered {
				return sent
			}
		}
	}
	return hostedKey(name).flatName()
}

// Annotate returns the annotations that the sessions have for a text of the model's.
func (o *Offer) Annotate(text string) (annotations []rawjson.Value) {
	for _, one := range o.running {
		if annotator, annotates := one.session.(Annotator); annotates {
			annotations = append(annotations, annotator.Annotate(text)...)
		}
	}
	return annotations
}
