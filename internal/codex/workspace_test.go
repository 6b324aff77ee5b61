package codex

import (
	"net/http"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func TestHideWorkspaces(t *testing.T) {
	const name, path = "X-Codex-Turn-Metadata", "client_metadata.x-codex-turn-metadata"
	for sent, want := range map[string]string{
		`{"request_kind":"turn","workspaces":{"/src":{}}}`: `{"request_kind":"turn"}`,
		` {"workspaces":{},"workspaces":{"/src":{}}}`:      `{}`,
		`{"request_kind": "turn"}`:                         `{"request_kind": "turn"}`,
		`{"workspaces":{"/src`:                             ``,
	} {
		header := http.Header{name: {sent, sent}}
		fields := HideWorkspaces(rawjson.Object{}.WithPath(rawjson.Text(path, sent)), header)
		for _, got := range append(header[name], header.Get(name), fields.GetPath(path).Str()) {
			if got != want {
				t.Errorf("%s became %s, want %s", sent, got, want)
			}
		}
	}
	asObject := rawjson.Value(`{"client_metadata":{"x-codex-turn-metadata":{"workspaces":{"/src":{}}}}}`).Object()
	if got := HideWorkspaces(asObject, nil).GetPath(path).Str(); got != "{}" {
		t.Errorf("an object became %s", got)
	}
}
