package codex

import (
	"net/http"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// HideWorkspaces takes the local path, the Git remotes and the commit of the user's
// repositories out of a turn's metadata, which Codex sends both as a header and in
// client_metadata. It changes header, and returns the fields to send.
func HideWorkspaces(fields rawjson.Object, header http.Header) rawjson.Object {
	const name, path = "X-Codex-Turn-Metadata", "client_metadata.x-codex-turn-metadata"
	sent := header.Values(name)
	header.Del(name)
	for _, metadata := range sent {
		if rest := withoutWorkspaces(metadata); rest != "" {
			header.Add(name, rest)
		}
	}
	value := fields.GetPath(path)
	metadata := string(value)
	if value.Kind() == '"' {
		metadata = value.Str()
	}
	if rest := withoutWorkspaces(metadata); rest != metadata {
		return fields.WithPath(rawjson.Text(path, rest))
	}
	return fields
}

// withoutWorkspaces returns "" for metadata that mentions workspaces and cannot be read.
func withoutWorkspaces(metadata string) string {
	const member = "workspaces"
	if !strings.Contains(metadata, member) {
		return metadata
	}
	if value := rawjson.Value(metadata); rawjson.IsObject(value) {
		return string(value.Object().Without(member).Raw())
	}
	return ""
}
