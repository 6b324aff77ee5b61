package link

import (
	"net/http"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const turnMetadata = "x-codex-turn-metadata"

// perTurnHeaders change from one request to the next. A socket has headers only
// once, so these go in each frame's client_metadata, as Codex sends them.
var perTurnHeaders = []string{turnMetadata, "x-codex-turn-state", "x-codex-window-id", "x-client-request-id"}

// splitHeader returns the header of a socket's handshake, and the fields with the rest of the header in them.
func splitHeader(header http.Header, fields rawjson.Object) (http.Header, rawjson.Object) {
	handshake := header.Clone()
	handshake.Add("Openai-Beta", "responses_websockets=2026-02-06")
	for _, name := range perTurnHeaders {
		value := header.Get(name)
		if value == "" {
			continue
		}
		handshake.Del(name)
		if name != turnMetadata {
			name = "ws_request_header_" + strings.ReplaceAll(name, "-", "_")
		}
		fields = fields.WithPath(rawjson.Text("client_metadata."+name, value))
	}
	return handshake, fields
}

// stagingFields are those of a frame that only adds to the far side's context.
func stagingFields(fields rawjson.Object) rawjson.Object {
	return rawjson.Object{rawjson.Field("model", fields.Get("model")), rawjson.Field("generate", rawjson.Value("false"))}
}

// newFrame writes a response.create. parent may be empty.
func newFrame(fields rawjson.Object, parent string, input []rawjson.Value) *rawjson.Body {
	fields = fields.With(rawjson.Text("type", "response.create"), rawjson.Field("store", rawjson.Value("false")))
	return newBody(fields, parent, input)
}

// newBody writes a request that adds input to a parent, which may be empty.
func newBody(fields rawjson.Object, parent string, input []rawjson.Value) *rawjson.Body {
	if parent != "" {
		fields = fields.With(rawjson.Text("previous_response_id", parent))
	}
	var frame, list rawjson.Body
	frame.Open(fields, "input")
	for _, item := range input {
		list.Entry("")
		list.Raw(item)
	}
	frame.Close(&list)
	return &frame
}
