package lower

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// tokenLimits are the names by which the APIs limit an answer.
var tokenLimits = []string{"max_output_tokens", "max_tokens", "max_completion_tokens"}

// withLimit gives the client's fields the operator's max_output_tokens, if they
// have none. It is set this early so that each API can give it its own name.
func (d *draft) withLimit(fields rawjson.Object) rawjson.Object {
	const name = "max_output_tokens"
	if limit := d.request.SetFields.Get(name); limit != nil && fields.Get(name).Null() {
		return fields.With(rawjson.Field(name, limit))
	}
	return fields
}

// defaultLimit returns the limit for an API that needs one in every request: the
// one that the operator sets, else the model's own, else 0.
func (d *draft) defaultLimit() int {
	if limit := d.request.SetFields.Get("max_tokens").Count(); limit > 0 {
		return limit
	}
	return d.request.MaxOutput
}

// finishFields makes the last changes to the fields as they are sent: what the
// operator sets, the profile's defaults, the adaptations, and what is dropped.
func (d *draft) finishFields(sent, defaults rawjson.Object) rawjson.Object {
	for _, field := range defaults {
		if sent.GetPath(field.Name).Null() {
			sent = d.withUnlessGiven(sent, field)
		}
	}
	for _, field := range d.request.SetFields {
		sent = d.withUnlessGiven(sent, field)
	}
	return d.rewriter.SentFields(sent).WithoutPaths(d.opts.Drop...).With(rawjson.Field("stream", rawjson.Value("true")))
}

// withUnlessGiven adds a field to those that are sent, unless the client gave that
// setting. The upstream evidently takes the field, so then it gets the client's value.
func (d *draft) withUnlessGiven(sent rawjson.Object, field rawjson.Member) rawjson.Object {
	given := d.request.Fields.GetPath(field.Name)
	switch {
	case slices.Contains(tokenLimits, field.Name) && slices.ContainsFunc(tokenLimits, func(name string) bool { return !sent.Get(name).Null() }):
		return sent
	case field.Name == "reasoning_effort" && !d.request.Fields.GetPath("reasoning.effort").Null():
		return sent
	case given.Null():
		return sent.WithPath(field)
	case sent.GetPath(field.Name) == nil && !isTranslated(field.Name):
		d.dropped = slices.DeleteFunc(slices.Clone(d.dropped), func(name string) bool { return name == field.Name })
		return sent.WithPath(rawjson.Field(field.Name, given))
	}
	return sent
}

// isTranslated reports whether lowering sends the client's setting under another name.
func isTranslated(path string) bool {
	return slices.Contains([]string{"instructions", "reasoning", "reasoning.effort", "text", "text.format"}, path)
}
