package lower

import (
	"cmp"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// tokenLimits are the names by which the APIs limit an answer.
var tokenLimits = []string{"max_output_tokens", "max_tokens", "max_completion_tokens"}

// withLimit gives the client's fields the operator's max_output_tokens, or else the model's,
// if they have none. It is set this early so that each API can give it its own name.
func (e *encoding) withLimit(fields rawjson.Object) rawjson.Object {
	const name = "max_output_tokens"
	if limit := e.request.SetFields.Get(name); limit != nil && fields.Get(name).Null() {
		return fields.With(rawjson.Field(name, e.asOwnLimit(limit)))
	}
	isSettled := func(name string) bool {
		return !fields.Get(name).Null() || e.request.SetFields.Get(name) != nil
	}
	if limit := e.request.OptionalLimit; limit > 0 && !slices.ContainsFunc(tokenLimits, isSettled) {
		e.hasOptionalLimit = true
		return fields.With(rawjson.Field(name, e.asOwnLimit(rawjson.Int(limit))))
	}
	return fields
}

// asOwnLimit returns what to send for a limit that the client did not set.
func (e *encoding) asOwnLimit(limit rawjson.Value) rawjson.Value {
	if limit.Count() <= 0 {
		return limit
	}
	e.ownLimit = e.rewriter.OwnLimit(limit.Count())
	return rawjson.Int(e.ownLimit)
}

// Limit returns the limit for an API that needs one in every request: the client's,
// else the operator's, else the model's own, else usual.
func (s *Settings) Limit(usual int) rawjson.Value {
	if limit := s.Fields.Get("max_output_tokens"); !limit.Null() {
		return limit
	}
	r := s.encoding.request
	return s.encoding.asOwnLimit(rawjson.Int(cmp.Or(max(0, r.SetFields.Get("max_tokens").Count()), r.MaxOutput, usual)))
}

// finishFields makes the last changes to the fields as they are sent: what the
// operator sets, the profile's defaults, the adaptations, and what is dropped.
func (e *encoding) finishFields(sent, defaults rawjson.Object) rawjson.Object {
	for _, field := range defaults {
		if sent.GetPath(field.Name).Null() {
			sent = e.withUnlessGiven(sent, field)
		}
	}
	for _, field := range e.request.SetFields {
		sent = e.withUnlessGiven(sent, field)
	}
	return e.rewriter.SentFields(sent).WithoutPaths(e.opts.Drop...).With(rawjson.Field("stream", rawjson.Value("true")))
}

// withUnlessGiven adds a field to those that are sent, unless the client gave that
// setting. The upstream evidently takes the field, so then it gets the client's value.
func (e *encoding) withUnlessGiven(sent rawjson.Object, field rawjson.Member) rawjson.Object {
	given := e.request.Fields.GetPath(field.Name)
	switch {
	case slices.Contains(tokenLimits, field.Name) && slices.ContainsFunc(tokenLimits, func(name string) bool { return !sent.Get(name).Null() }):
		return sent
	case field.Name == "reasoning_effort" && !e.request.Fields.GetPath("reasoning.effort").Null():
		return sent
	case given.Null() && slices.Contains(tokenLimits, field.Name):
		return sent.With(rawjson.Field(field.Name, e.asOwnLimit(field.Value)))
	case given.Null():
		return sent.WithPath(field)
	case sent.GetPath(field.Name) == nil && !isTranslated(field.Name):
		e.dropped = slices.DeleteFunc(slices.Clone(e.dropped), func(name string) bool { return name == field.Name })
		return sent.WithPath(rawjson.Field(field.Name, given))
	}
	return sent
}

// isTranslated reports whether lowering sends the client's setting under another name.
func isTranslated(path string) bool {
	return slices.Contains([]string{"instructions", "reasoning", "reasoning.effort", "text", "text.format"}, path)
}
