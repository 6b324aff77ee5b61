package wire

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// servedKinds lists the fields in which a response says how it was served, with
// the first byte of each one's value. Only the upstream can know them.
var servedKinds = map[string]byte{
	"service_tier":             '"',
	"moderation":               '{',
	"tool_usage":               '{',
	"access_programs":          '{',
	"image":                    '{',
	"input_transformations":    '[',
	"prompt_cache_diagnostics": '{',
	"prompt_cache_options":     '{',
	"prompt_cache_retention":   '"',
}

const defaultTier = "default"

// tierNames has OpenAI's names for tiers that others call otherwise. Some servers
// echo "auto", which leaves the choice to them and so names no tier.
var tierNames = map[string]string{"standard": defaultTier, "on_demand": defaultTier, "auto": defaultTier, "": defaultTier}

var cacheOptionDefaults = rawjson.Value(`{"mode":"implicit","ttl":"30m"}`).Object()

// ReadServed returns a copy of the fields in which an upstream's response says how it was served.
func ReadServed(response rawjson.Value) (served rawjson.Object) {
	for name, value := range response.Members() {
		if kind, known := servedKinds[string(name)]; !known || value.Kind() != kind {
			continue
		}
		if tier, renamed := tierNames[value.Str()]; renamed && string(name) == "service_tier" {
			value = rawjson.Quote(tier)
		}
		if string(name) == "prompt_cache_options" { // The far side of a link echoes the stand-in that it was sent.
			value = value.Object().Without("comparison_response_id").Raw()
		}
		served = served.With(rawjson.Field(string(name), bytes.Clone(rawjson.ValidUTF8(value.OneLine()))))
	}
	return served
}

// presumeServed returns what a response says of its serving until the upstream has
// told. The tier that was asked for is no evidence, since it may not be sent or granted.
func presumeServed(request rawjson.Object) rawjson.Value {
	served := rawjson.Object{
		rawjson.Text("service_tier", defaultTier), rawjson.Field("access_programs", rawjson.Value("null")),
		rawjson.Field("prompt_cache_retention", request.Get("prompt_cache_retention").Or(nil)),
	}
	if options := request.Get("prompt_cache_options"); options.Kind() == '{' {
		served = append(served, rawjson.Field("prompt_cache_options", withDefaults(options, cacheOptionDefaults)))
	}
	return served.Raw().OneLine()
}

// WithOutcome returns a response's identity and outcome as one object. What the
// outcome says of the serving replaces what the identity presumed.
func WithOutcome(identity, outcome rawjson.Value) rawjson.Value {
	return identity.Object().With(outcome.Object()...).Raw()
}
