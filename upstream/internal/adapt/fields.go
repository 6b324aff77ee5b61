package adapt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// ClientFields rewrites a request's fields as the client wrote them. efforts
// lists those that the model is known to take, and may be nil.
func (r *Rewriter) ClientFields(fields rawjson.Object, efforts []string) rawjson.Object {
	if r.Applies(NearestEffort) {
		fields = r.rewriteEffort(fields, efforts)
	}
	if r.Applies(JSONObject) {
		fields = r.schemaIntoPrompt(fields)
	}
	if r.Applies(LooseSchemas) {
		fields = r.loosenFormat(fields)
	}
	return fields
}

// SentFields rewrites a request's fields as the upstream's API spells them.
func (r *Rewriter) SentFields(fields rawjson.Object) rawjson.Object {
	if r.Applies(TokenLimitName) {
		fields = r.swapTokenLimit(fields)
	}
	for _, step := range r.set {
		if step.Field != "" && fields.GetPath(step.Field) != nil && r.Use(DropField) {
			fields = fields.WithoutPaths(step.Field)
		}
	}
	return fields
}

// Drops reports whether drop_field leaves out a setting. It is for one that an API
// writes deep in a request, where [Rewriter.SentFields] does not look.
func (r *Rewriter) Drops(path string) bool {
	return slices.Contains(r.set, Step{Rule: DropField, Field: path}) && r.Use(DropField)
}

func (r *Rewriter) swapTokenLimit(fields rawjson.Object) rawjson.Object {
	otherName := map[string]string{"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
	fields = slices.Clone(fields)
	for i, field := range fields {
		if name := otherName[field.Name]; name != "" && r.Use(TokenLimitName) {
			fields[i].Name = name
		}
	}
	return fields
}

// withoutFormat is for a model that has no JSON mode either, or none beside tools.
var withoutFormat = Step{Rule: JSONObject, WithoutFormat: true}

func proposeFormats(Situation, Set, string) []Set {
	return []Set{{{Rule: JSONObject}}, {withoutFormat}}
}

// schemaIntoPrompt asks only for JSON, and tells the model the schema.
func (r *Rewriter) schemaIntoPrompt(fields rawjson.Object) rawjson.Object {
	format, dropsFormat := fields.Get("text").Get("format"), slices.Contains(r.set, withoutFormat)
	kind := format.Get("type").Str()
	if isChanged := kind == "json_schema" || kind == "json_object" && dropsFormat; !isChanged || !r.Use(JSONObject) {
		return fields
	}
	prompt := fields.Get("instructions").Str() + "\n\nYour final answer must be one JSON object, and nothing else."
	if kind == "json_schema" {
		prompt += fmt.Sprintf(" It must follow this JSON schema:\n%s\n%s", format.Get("schema").OneLine(), format.Get("description").Str())
	}
	fields = fields.With(rawjson.Text("instructions", strings.TrimSpace(prompt)))
	if dropsFormat {
		return fields.WithoutPaths("text.format")
	}
	return fields.WithPath(rawjson.Field("text.format", rawjson.Value(`{"type":"json_object"}`)))
}

// droppable are the only settings that drop_field may leave out, each with the words
// that name it. They steer sampling, caching or what is reported. A limit, a
// format or a tool choice must never be among them.
var droppable = []struct{ path, words string }{
	{"temperature", `temperature`},
	{"top_p", `top.?p`},
	{"top_k", `top.?k`},
	{"min_p", `min.?p`},
	{"presence_penalty", `presence.?penalty|\bpenalt(y|ies)`},
	{"frequency_penalty", `frequency.?penalty|\bpenalt(y|ies)`},
	{"stream_options", `stream.?options|include.?usage`},
	{"prompt_cache_key", `prompt.?cache.?key`},
	{"prompt_cache_retention", `prompt.?cache.?retention`},
	{"cache_control", `cache.?control`},
	{"session_id", `session_id`},
	{"user", `^\S* user\b|body\W+user|(field|param(eter)?|property|argument|key|permitted|forbidden|supplied)s?\b.{0,30}\buser|\buser\W+(field|param(eter)?|extra|is not)`},
	{"tool_stream", `tool_stream`},
	{"reasoning.summary", `reasoning.summar(y|ies)|(field|parameter|property)\b.{0,40}\bsummary`},
	{"text.verbosity", `verbosity`},
	{"verbosity", `verbosity`},
	{"logprobs", `log.?prob(abilit(y|ies))?`},
	{"top_logprobs", `log.?prob(abilit(y|ies))?`},
}

func anyDroppable() *regexp.Regexp {
	var wordings []string
	for _, setting := range droppable {
		wordings = append(wordings, setting.words)
	}
	return anyOf(wordings...)
}

// proposeDrops leaves out every droppable setting that a refusal names.
func proposeDrops(_ Situation, _ Set, words string) []Set {
	var named Set
	for _, setting := range droppable {
		if anyOf(setting.words).MatchString(words) {
			named = append(named, Step{Rule: DropField, Field: setting.path})
		}
	}
	return []Set{named}
}
