package adapt

import (
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
)

// This file has the rules about tools and schemas. The lowering applies them to the tools on offer.

var namesStrict = anyOf(`strict`)

func proposeFewerTools(s Situation, current Set, words string) []Set {
	const usualBound = 128
	if namesStrict.MatchString(words) {
		return nil // The tools can all stay, once they are not strict.
	}
	sent := s.Sent().Tools().Len()
	if most := current.Most(FewerTools); most > 0 {
		sent = min(sent, most)
	}
	return atMost(FewerTools, sent, largestBelow(figuresIn(words), sent), usualBound, min(sent, usualBound)/2, min(sent, usualBound)/4)
}

func proposeNames(Situation, Set, string) []Set {
	return []Set{{{Rule: ParameterNames}}, {{Rule: ParameterNames, AsIdentifiers: true}}}
}

// NamesAsIdentifiers reports whether parameter_names allows only what a programming language would.
func (s Set) NamesAsIdentifiers() bool {
	return slices.ContainsFunc(s, func(step Step) bool { return step.AsIdentifiers })
}

// keywordPattern matches any of some keywords of JSON Schema, as [wordsOf] leaves them.
func keywordPattern(keywords ...string) string {
	return camelHump.ReplaceAllString(strings.ReplaceAll(strings.Join(keywords, "|"), "$", `\$`), "${1}_?${2}")
}

var (
	namesConstraint = anyOf(keywordPattern(slices.DeleteFunc(slices.Clone(tools.Constraints), isCommonWord)...))

	// shapeKeywords tell the model more than constraints do, so they stay unless a refusal names them.
	shapeKeywords = []string{"oneOf", "anyOf", "allOf", "additionalProperties", "const", "enum", "default", "examples", "title", "nullable", "$schema", "$ref", "$defs"}

	// camelKeywords are those that no sentence has by chance.
	camelKeywords = slices.DeleteFunc(slices.Concat(tools.Constraints, shapeKeywords), func(keyword string) bool {
		return keyword == strings.ToLower(keyword) && keyword[0] != '$'
	})
)

func isCommonWord(keyword string) bool { return len(keyword) <= len("else") }

// proposeLooseSchemas keeps strict on, if moving the keywords that the refusal names is enough.
func proposeLooseSchemas(_ Situation, _ Set, words string) []Set {
	var strict Set
	loose := Set{{Rule: LooseSchemas}}
	if namesConstraint.MatchString(words) && !namesStrict.MatchString(words) {
		strict = Set{{Rule: LooseSchemas, KeepsStrict: true}}
	}
	for _, keyword := range shapeKeywords {
		if anyOf(keywordPattern(keyword)).MatchString(words) {
			strict = append(strict, Step{Rule: LooseSchemas, Keyword: keyword, KeepsStrict: true})
		}
	}
	return []Set{strict, loose, loose.With(strict...)}
}

// Loosen applies loose_schemas to a schema, and to the value of strict that goes with it.
func (r *Rewriter) Loosen(schema, strict rawjson.Value) (_, _ rawjson.Value) {
	if !r.Applies(LooseSchemas) {
		return schema, strict
	}
	keywords := slices.Clip(tools.Constraints)
	for _, step := range r.set {
		if step.Keyword != "" {
			keywords = append(keywords, step.Keyword)
		}
		if step.Rule == LooseSchemas && !step.KeepsStrict && strict.Kind() == 't' && r.Use(LooseSchemas) {
			strict = nil
		}
	}
	if loose := tools.Loosen(schema, keywords); loose != nil && r.Use(LooseSchemas) {
		schema = loose
	}
	return schema, strict
}

func (r *Rewriter) loosenFormat(fields rawjson.Object) rawjson.Object {
	format := fields.Get("text").Get("format")
	if format.Get("type").Str() != "json_schema" {
		return fields
	}
	schema, strict := r.Loosen(format.Get("schema"), format.Get("strict"))
	return fields.WithPath(rawjson.Field("text.format", format.Object().With(rawjson.Field("schema", schema), rawjson.Field("strict", strict)).Raw()))
}
