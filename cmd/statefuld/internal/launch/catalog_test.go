package launch

import (
	"reflect"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestParseModels(t *testing.T) {
	got, err := ParseModels([]byte(` {"data": [
		{"id":"z","description":"Z","tool_search":false,"context_window":64000,"input_modalities":["text"],"efforts":["low","",3,"high"]},
		{"id":"odd","description":{},"tool_search":"no","context_window":"big","input_modalities":"text","efforts":{"low":"yes"}},
		{"id":"negative","context_window":-1},
		{"id":"z"}, {"id":7}, {}, null, "text"
	]}` + "\r\n"))
	want := []Model{
		{ID: "z", Description: "Z", NoToolSearch: true, ContextWindow: 64000, InputModalities: []string{"text"}, Efforts: []string{"low", "high"}},
		{ID: "odd"},
		{ID: "negative"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := ParseModels([]byte(`{"data":[]}`)); err != nil || len(got) != 0 {
		t.Errorf("an empty list gave %v, %v", got, err)
	}
	for _, list := range []string{``, `<html>`, `{"data":[`, `[]`, `{"data":{}}`, `{"error":{"message":"no"}}`} {
		if _, err := ParseModels([]byte(list)); err == nil {
			t.Errorf("%q passed as a list", list)
		}
	}
}

func TestCatalog(t *testing.T) {
	const prompt = "a \"prompt\"\n"
	file := rawjson.Value(Catalog([]Model{
		{ID: "unknown"},
		{ID: "deaf", NoToolSearch: true, ContextWindow: 64000, InputModalities: []string{"text", "audio"}, Efforts: []string{"none", "low", "medium"}},
		{ID: "sighted", ContextWindow: 1_000_000, InputModalities: []string{"image", "file"}, Efforts: []string{"low", "high", "max"}},
	}, prompt))
	columns := map[string]string{
		"slug":                       `"unknown" "deaf" "sighted"`,
		"auto_review_model_override": `"unknown" "deaf" "sighted"`,
		"supports_search_tool":       `true false true`,
		"priority":                   `0 1 2`,
		"context_window":             `128000 64000 1000000`,
		"max_context_window":         `- 64000 1000000`,
		"input_modalities":           `["text","image"] ["text"] ["text","image"]`,
		"default_reasoning_level":    `- "medium" "high"`,
	}
	for name, want := range columns {
		var got []string
		for entry := range file.Get("models").Elements() {
			got = append(got, string(entry.Get(name).Or(rawjson.Value("-"))))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	unknown := file.Get("models").First()
	if unknown.Get("base_instructions").Str() != prompt || unknown.Get("supported_reasoning_levels").First().Get("effort").Str() != "low" {
		t.Errorf("want the prompt, and efforts to pick from: %s", unknown)
	}
}

func TestSettingsKeepAnyText(t *testing.T) {
	s := ServerSettings{Model: "it's \"m\"\n", ProviderID: "a.b c", BaseURL: "http://127.0.0.1:1/v1", KeyEnv: "KEY", CatalogPath: `C:\Users\O'Neil\models.json`}
	var got codexConfig
	testkit.Must(t, toml.Unmarshal(s.TOML(), &got))
	if got.Model != s.Model || got.CatalogPath != s.CatalogPath || got.Providers[got.ProviderID].BaseURL != s.BaseURL || got.Memories != (memories{s.Model, s.Model}) {
		t.Errorf("got\n%s", s.TOML())
	}
}
