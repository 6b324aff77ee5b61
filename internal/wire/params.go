package wire

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/statefuld/statefuld/internal/rawjson"
)

var kindNames = map[byte]string{
	'"': "a string", '0': "a number", 't': "a boolean", 'f': "a boolean", '[': "an array", '{': "an object", 'n': "null",
}

// paramCheck checks a value that is not null.
type paramCheck func(name string, value rawjson.Value) error

// paramChecks covers the parameters that we act on or echo. Others are the
// upstream's to judge.
var paramChecks = map[string]paramCheck{
	"model":                is(`"`),
	"input":                is(`"[`),
	"instructions":         is(`"`),
	"previous_response_id": is(`"`),
	"conversation":         is(`"{`),
	"store":                is("t"),
	"stream":               is("t"),
	"background":           is("t"),
	"generate":             is("t"),
	"parallel_tool_calls":  is("t"),
	"tools":                checkTools,
	"tool_choice":          checkToolChoice,
	"text":                 checkSettings,
	"reasoning":            checkSettings,
	"client_metadata":      checkSettings,
	"include":              is("["),
	"truncation":           checkTruncation,
	"service_tier":         is(`"`),
	"safety_identifier":    is(`"`),
	"prompt_cache_key":     is(`"`),
	"metadata":             CheckMetadata,
	"temperature":          between(0, 2),
	"top_p":                between(0, 1),
	"presence_penalty":     between(-2, 2),
	"frequency_penalty":    between(-2, 2),
	"top_logprobs":         atLeast(0),
	"max_output_tokens":    atLeast(1),
	"max_tool_calls":       checkCallLimit,
}

func checkParams(fields rawjson.Object) error {
	for _, m := range fields {
		if check := paramChecks[m.Name]; check != nil && !m.Value.Null() {
			if err := check(m.Name, m.Value); err != nil {
				return err
			}
		}
	}
	return nil
}

// is allows the kinds of value whose first bytes are listed.
func is(kinds string) paramCheck {
	return func(name string, value rawjson.Value) error {
		var allowed []string
		for _, kind := range []byte(kinds) {
			if kindNames[kind] == kindNames[value.Kind()] {
				return nil
			}
			allowed = append(allowed, kindNames[kind])
		}
		return BadParam(name, "must be %s, not %s.", ownWords(strings.Join(allowed, " or ")), ownWords(kindNames[value.Kind()]))
	}
}

func between(least, most float64) paramCheck {
	return func(name string, value rawjson.Value) error {
		if f, err := strconv.ParseFloat(string(value), 64); err != nil || f < least || f > most {
			return BadParam(name, "must be a number from %g to %g.", least, most)
		}
		return nil
	}
}

func atLeast(least int) paramCheck {
	return func(name string, value rawjson.Value) error {
		if n := value.Count(); value.Kind() != '0' || n < least || n > math.MaxInt32 {
			return BadParam(name, "must be a whole number, %d or more.", least)
		}
		return nil
	}
}

// CallLimit reads max_tool_calls, and returns 0 if that is not a whole number from 1 up. Clients
// write their largest integer to mean no limit, so any larger number counts as [math.MaxInt32].
func CallLimit(value rawjson.Value) int {
	limit, err := strconv.ParseFloat(string(value), 64)
	if err != nil || limit < 1 || limit != math.Trunc(limit) {
		return 0
	}
	return int(min(limit, math.MaxInt32))
}

func checkCallLimit(name string, value rawjson.Value) error {
	if CallLimit(value) == 0 {
		return BadParam(name, "must be a whole number, 1 or more.")
	}
	return nil
}

func checkSettings(name string, value rawjson.Value) error {
	if err := is("{")(name, value); err != nil {
		return err
	}
	return checkNames(name+".", value)
}

func checkTruncation(name string, value rawjson.Value) error {
	if mode := value.Str(); mode != "auto" && mode != "disabled" {
		return BadParam(name, `must be "auto" or "disabled".`)
	}
	return nil
}

// CheckMetadata holds metadata to the API's limits.
func CheckMetadata(name string, metadata rawjson.Value) error {
	const maxPairs, maxKey, maxValue = 16, 64, 512
	if err := checkSettings(name, metadata); err != nil {
		return err
	}
	pairs := 0
	for key, value := range metadata.Members() {
		pairs++
		if pairs > maxPairs || utf8.RuneCount(key) > maxKey || value.Kind() != '"' || utf8.RuneCount(value.Text()) > maxValue {
			return BadParam(name, "takes %d pairs of strings, with keys of up to %d characters and values of up to %d.", maxPairs, maxKey, maxValue)
		}
	}
	return nil
}

// Efforts are the reasoning efforts that clients send, from least to most.
var Efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"}
