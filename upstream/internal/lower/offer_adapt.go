package lower

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
)

// adaptOffer applies the adaptations that change the tools on offer. The offer's set keeps
// them as the client wrote them, since that is what the model's calls must fit.
func (e *encoding) adaptOffer(o *offer) {
	e.adapted |= e.rewriter.TakeUsed()
	offered := o.chosen.Offered
	if most := e.request.Adapt.Most(adapt.FewerTools); most > 0 && len(offered) > most && e.rewriter.Use(adapt.FewerTools) {
		offered = e.mostNeeded(o, most)
	}
	for _, t := range offered {
		f := Function{Name: o.tools.NameOf(t.Key), Description: t.Description, Parameters: t.Parameters}
		if e.rewriter.Applies(adapt.ParameterNames) {
			f.Parameters = e.renameParameters(o, t)
		}
		f.Parameters, f.Strict = e.rewriter.Loosen(f.Parameters, t.Strict)
		o.functions = append(o.functions, f)
	}
	if isForced := o.chosen.Only != nil || o.chosen.Mode.Str() == "required"; isForced && e.rewriter.Use(adapt.AskForCall) {
		tool := "one of your tools"
		if o.chosen.Only != nil {
			tool = "the tool " + o.chosen.Only.Str()
		}
		o.callRequest = Parts{{Text: rawjson.Quote("You must answer by calling " + tool + ". Do not answer with text alone.").Escaped()}}
		o.chosen.Mode, o.chosen.Only = rawjson.Quote("auto"), nil
	}
	o.adapted = e.rewriter.TakeUsed()
}

// mostNeeded returns so many of an offer's tools, in their order. A call of one
// of them does not change which they are, so the prompt cache holds.
func (e *encoding) mostNeeded(o *offer, count int) []tools.Tool {
	const found, outsideNamespaces, used, chosen = 1, 2, 3, 4 // Any other tool has 0.
	need := map[tools.Key]int{}
	for _, p := range e.pieces {
		for _, t := range p.tools {
			need[t.Key] = max(need[t.Key], found)
		}
		if p.role == call {
			need[p.tool] = used
		}
	}
	for _, t := range o.chosen.Offered {
		if slices.Equal(o.tools.NameOf(t.Key), o.chosen.Only) {
			need[t.Key] = chosen
		} else if !t.Key.IsInNamespace() {
			need[t.Key] = max(need[t.Key], outsideNamespaces)
		}
	}
	ranked := slices.Clone(o.chosen.Offered)
	slices.SortStableFunc(ranked, func(a, b tools.Tool) int { return cmp.Compare(need[b.Key], need[a.Key]) })
	isKept := map[tools.Key]bool{}
	for _, t := range ranked[:count] {
		isKept[t.Key] = true
	}
	return slices.DeleteFunc(slices.Clone(o.chosen.Offered), func(t tools.Tool) bool { return !isKept[t.Key] })
}

// renameParameters returns a tool's parameters under legal names, and notes those in the offer.
func (e *encoding) renameParameters(o *offer, t tools.Tool) rawjson.Value {
	parameters, renames := tools.RenameParameters(t.Parameters, e.request.Adapt.NamesAsIdentifiers())
	if len(renames) == 0 || !e.rewriter.Use(adapt.ParameterNames) {
		return parameters
	}
	if o.sentNames == nil {
		o.sentNames, o.clientNames = map[tools.Key]tools.Renames{}, tools.Renames{}
	}
	o.sentNames[t.Key] = renames
	for name, sent := range renames {
		o.clientNames[sent] = name
	}
	return parameters
}

// callsAreText reports whether calls_as_text applies to this request.
func (e *encoding) callsAreText() bool {
	return e.rewriter.Applies(adapt.CallsAsText) && len(e.offer.functions) == 0
}

// callForm is equal for two requests of a thread whose offers make them spell earlier calls alike.
func (e *encoding) callForm() string {
	switch {
	case e.callsAreText():
		return "text"
	case e.offer.sentNames != nil:
		return fmt.Sprint(e.offer.sentNames)
	}
	return ""
}

// withCallsAsText says each call in its step's text, and the outputs in the user message that follows.
func (e *encoding) withCallsAsText(messages []Message) (told []Message) {
	names, afterOutput := map[string][]byte{}, false
	for _, m := range messages {
		m.Texts = slices.Clip(m.Texts)
		for _, c := range m.Calls {
			e.rewriter.Use(adapt.CallsAsText)
			names[string(c.ID)] = c.Name.Escaped()
			text := slices.Concat([]byte(Newline+"[I called the tool "), c.Name.Escaped(), []byte(" with "), c.Arguments.Escaped(), []byte("]"))
			m.Texts = append(m.Texts, &Text{Parts: Parts{{Text: text}}})
		}
		isOutput := m.Author == Tool
		if m.Calls = nil; isOutput {
			intro := Part{Text: slices.Concat([]byte("Output of the tool "), names[string(m.CallID)], []byte(":"))}
			m = Message{Author: User, Parts: append(Parts{intro}, slices.DeleteFunc(slices.Clone(m.Parts), Part.isMedia)...), EndsRequest: m.EndsRequest}
		}
		if afterOutput && m.Author == User {
			last := &told[len(told)-1]
			last.Parts, last.EndsRequest = append(last.Parts, m.Parts...), last.EndsRequest || m.EndsRequest
			continue
		}
		told, afterOutput = append(told, m), isOutput
	}
	return told
}
