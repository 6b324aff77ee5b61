package launch

import (
	"errors"
	"fmt"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Model is what statefuld knows of a model. A zero field means that it is not known.
type Model struct {
	ID, Description          string
	ContextWindow            int
	InputModalities, Efforts []string
	CanSearch                bool // the server or the provider searches the web for it
	NoToolSearch             bool // it is to be sent every tool in every request
}

// ParseModels reads the answer to GET /models. It keeps the order, and leaves out
// entries that have no id or repeat one. The list may be empty.
//
// Parts of an entry come from a provider unchecked, so a fact of the wrong type
// counts as not known and does not cost the user the whole list.
func ParseModels(list []byte) ([]Model, error) {
	if err := rawjson.Validate(list); err != nil {
		return nil, fmt.Errorf("the list of models is not JSON: %w", err)
	}
	entries := rawjson.Value(list).Get("data")
	if entries.Kind() != '[' {
		return nil, errors.New(`the list of models has no array "data"`)
	}
	var models []Model
	seen := map[string]bool{}
	for entry := range entries.Elements() {
		id := entry.Get("id").Str()
		if id == "" || seen[id] {
			continue
		}
		seen[id] = true
		models = append(models, Model{
			ID:              id,
			Description:     entry.Get("description").Str(),
			ContextWindow:   max(0, entry.Get("context_window").Count()),
			InputModalities: texts(entry.Get("input_modalities")),
			Efforts:         texts(entry.Get("efforts")),
			CanSearch:       entry.Get("web_search").Kind() == 't',
			NoToolSearch:    entry.Get("tool_search").Kind() == 'f',
		})
	}
	return models, nil
}

// texts returns the strings in an array, apart from empty ones.
func texts(array rawjson.Value) []string {
	var all []string
	for element := range array.Elements() {
		if text := element.Str(); text != "" {
			all = append(all, text)
		}
	}
	return all
}
