package prefix

import (
	"hash/maphash"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Prompt is what a model was sent in one call.
type Prompt struct {
	Model  string // the one that was called, by its own name
	Fields rawjson.Object
	// Functions counts the functions of a lowered request. A tool that an item brings, as after
	// a search for tools, is one of them, and so changes the start of the prompt.
	Functions int
	Items     []wire.Item // after any truncation or summary
	IsAside   bool        // the thread does not go on from it
}

// cachedSettings are those that a provider writes into the prompt, or by which it chooses
// a cache. Each has the values that mean the same as leaving it out.
var cachedSettings = []struct {
	path  string
	usual []string
}{
	{path: "reasoning.effort"},
	{path: "reasoning.context", usual: []string{`"auto"`}},
	{path: "text.format"},
	{path: "text.verbosity", usual: []string{`"medium"`}},
	{path: "tool_choice", usual: []string{`"auto"`}},
	{path: "parallel_tool_calls", usual: []string{"true"}},
	{path: "service_tier", usual: []string{`"auto"`, `"default"`}},
	{path: "prompt_cache_key"},
	{path: "prompt"},
}

// A head has hashes of all that comes before a prompt's items.
type head struct{ model, instructions, tools, settings uint64 }

func headOf(p Prompt) head {
	h := head{
		model:        maphash.String(seed, p.Model),
		instructions: hashValue(p.Fields.Get("instructions")),
		tools:        mix(hashValue(p.Fields.Get("tools")), p.Functions),
	}
	for _, setting := range cachedSettings {
		value := p.Fields.GetPath(setting.path)
		if slices.Contains(setting.usual, string(value)) || value.Get("type").Str() == "text" { // Plain text is the usual format.
			value = nil
		}
		h.settings = mix(h.settings, hashValue(value))
	}
	return h
}

func (h head) changeTo(next head) string {
	switch {
	case h.model != next.model:
		return Model
	case h.instructions != next.instructions:
		return Instructions
	case h.tools != next.tools:
		return Tools
	case h.settings != next.settings:
		return Settings
	}
	return ""
}

func hashValue(v rawjson.Value) uint64 {
	if v.Blank() {
		return 0
	}
	return maphash.Bytes(seed, v)
}

// mix returns the hash of what sum stands for, and then a number.
func mix[N int | uint64](sum uint64, n N) uint64 {
	return maphash.Comparable(seed, [2]uint64{sum, uint64(n)})
}
