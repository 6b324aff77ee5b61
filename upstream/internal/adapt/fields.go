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
	return slices.Contains(r.set, Step{Row: DropField, Field: path}) && r.Use(DropField)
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

// schemaIntoPrompt asks only for JSON, and tells the model the schema.
func (r *Rewriter) schemaIntoPrompt(fields rawjson.Object) rawjson.Object {
	format := fields.Get("text").Get("format")
	if format.Get("type").Str() != "json_schema" || !r.Use(JSONObject) {
		return fields
	}
	prompt := fmt.Sprintf("%s\n\nYour final answer must be one JSON object, and nothing else. It must follow this JSON schema:\n%s\n%s",
		fields.Get("instructions").Str(), format.Get("schema").OneLine(), format.Get("description").Str())
	return fields.With(rawjson.Text("instructions", strings.TrimSpace(prompt))).
		WithPath(rawjson.Field("text.format", rawjson.Value(`{"type":"json_object"}`)))
}

func asksForStrictSchema(s Situation) bool {
	return s.Fields.Get("text").Get("format", "strict").Kind() == 't'
}

// droppable are the only settings that drop_field may leave out, each with the words
// that name it. They steer sampling, caching or what is reported. A limit, a
// format or a tool choice must never be among them.
var droppable = []struct {
	path  string
	named *regexp.Regexp
}{
	{"temperature", anyOf(`temperature`)},
	{"top_p", anyOf(`top.?p\b`)},
	{"top_k", anyOf(`top.?k\b`)},
	{"min_p", anyOf(`min.?p\b`)},
	{"presence_penalty", anyOf(`presence.?penalty|\bpenalt(y|ies)`)},
	{"frequency_penalty", anyOf(`frequency.?penalty|\bpenalt(y|ies)`)},
	{"stream_options", anyOf(`stream.?options|include.?usage`)},
	{"prompt_cache_key", anyOf(`prompt.?cache.?key`)},
	{"prompt_cache_retention", anyOf(`prompt.?cache.?retention`)},
	{"cache_control", anyOf(`cache.?control`)},
	{"session_id", anyOf(`session_id`)},
	{"tool_stream", anyOf(`tool_stream`)},
	{"reasoning.summary", anyOf(`reasoning.summar|(field|parameter|property)\b.{0,40}\bsummary`)},
	{"text.verbosity", anyOf(`verbosity`)},
	{"verbosity", anyOf(`verbosity`)},
	{"logprobs", anyOf(`log.?prob`)},
	{"top_logprobs", anyOf(`log.?prob`)},
}

func anyDroppable() *regexp.Regexp {
	var wordings []string
	for _, setting := range droppable {
		wordings = append(wordings, setting.named.String())
	}
	return anyOf(wordings...)
}

// proposeDrops leaves out every droppable setting that a refusal names.
func proposeDrops(_ Situation, _ Set, words string) []Set {
	var named Set
	for _, setting := range droppable {
		if setting.named.MatchString(words) {
			named = append(named, Step{Row: DropField, Field: setting.path})
		}
	}
	return []Set{named}
}
