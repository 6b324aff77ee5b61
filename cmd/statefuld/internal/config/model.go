package config

import (
	"cmp"
	"strings"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

var modalities = []string{"text", "image", "file", "audio", "video"}

func (f *File) addModel(at place, t modelTable) (err error) {
	m := upstream.Model{
		Name: strings.TrimSpace(t.Name), Provider: strings.TrimSpace(t.Upstream), UpstreamModel: strings.TrimSpace(cmp.Or(t.UpstreamModel, t.Name)),
		Aliases: trimmed(t.Aliases), Fallback: trimmed(t.Fallback), Adapt: trimmed(t.Adapt),
		Description: strings.TrimSpace(string(t.Description)), ContextWindow: int(t.ContextWindow), MaxOutputTokens: int(t.MaxOutputTokens),
		InputModalities: trimmed(t.InputModalities), Efforts: trimmed(t.Efforts), NoToolSearch: t.ToolSearch != nil && !*t.ToolSearch,
	}
	m.SetFields, err = fieldsAsJSON(at.in("set_fields"), t.SetFields)
	if p := t.Price; p != nil {
		f.Team.Prices[m.Name] = p.price(f.cacheWriteFactor(m))
	}
	f.Routes.Models = append(f.Routes.Models, m)
	return cmp.Or(err, checkChoices(at.in("input_modalities"), modalities, m.InputModalities...), checkChoices(at.in("efforts"), wire.Efforts, m.Efforts...))
}
