package config

import (
	"cmp"

	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

var modalities = []string{"text", "image", "file", "audio", "video"}

// addModel reads a [[model]].
func (f *File) addModel(t table) error {
	var m upstream.Model
	err := t.read([]setting{
		{"name", text(&m.Name)},
		{"upstream", text(&m.Provider)},
		{"upstream_model", text(&m.UpstreamModel)},
		{"aliases", list(&m.Aliases)},
		{"fallback", list(&m.Fallback)},
		{"set_fields", fieldValues(&m.SetFields)},
		{"adapt", list(&m.Adapt)},
		{"description", prose(&m.Description)},
		{"context_window", count(&m.ContextWindow)},
		{"max_output_tokens", count(&m.MaxOutputTokens)},
		{"input_modalities", list(&m.InputModalities, modalities...)},
		{"efforts", list(&m.Efforts, wire.Efforts...)},
		{"price", innerTable("{ input = 0.25, output = 1 }")},
	}, "name", "upstream")
	if err != nil {
		return err
	}
	m.UpstreamModel = cmp.Or(m.UpstreamModel, m.Name)
	if t.has("price") {
		if f.Team.Prices[m.Name], err = readPrice(t.inner("price")); err != nil {
			return err
		}
	}
	f.Routes.Models = append(f.Routes.Models, m)
	return nil
}

// readPrice takes the price of input for a cache price that is absent.
func readPrice(t table) (team.Price, error) {
	var p team.Price
	err := t.read([]setting{
		{"input", amount(&p.Input)},
		{"cached", amount(&p.Cached)},
		{"cache_write", amount(&p.CacheWrite)},
		{"output", amount(&p.Output)},
	}, "input", "output")
	if !t.has("cached") {
		p.Cached = p.Input
	}
	if !t.has("cache_write") {
		p.CacheWrite = p.Input
	}
	return p, err
}
