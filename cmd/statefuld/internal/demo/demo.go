// Package demo is a scripted model for trying statefuld without a key. Like the
// upstreams that statefuld is for, it keeps no state and sends no deltas.
//
// Its [Server] also runs the other stand-ins for a model that the command has.
package demo

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Model is the name that the demo lists. It answers to any other name too.
const Model = "demo"

// Handler serves the model at /responses and /models, and a stand-in for SearXNG at /search.
func Handler(maxBody int64) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /responses", respond)
	mux.HandleFunc("/search", search)
	mux.HandleFunc("GET /models", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"object":"list","data":[{"id":%q,"object":"model","created":0,"owned_by":"statefuld"}]}`, Model)
	})
	return http.MaxBytesHandler(mux, maxBody)
}

func respond(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || !rawjson.IsObject(body) {
		http.Error(w, "the demo model needs a JSON object", http.StatusBadRequest)
		return
	}
	item, text := searchCall(body)
	if item == "" {
		text = cmp.Or(searchAnswer(body), answer(body))
		item = fmt.Sprintf(`{"type":"message","id":"msg_demo","role":"assistant","content":[{"type":"output_text","text":%s}]}`, rawjson.Quote(text))
	}
	const bytesPerToken = 4 // The demo has no tokenizer, so it estimates.
	in, out := len(body)/bytesPerToken, len(text)/bytesPerToken

	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range []string{
		`{"type":"response.created","response":{"id":"resp_demo"}}`,
		`{"type":"response.output_item.added","output_index":0,"item":` + item + `}`,
		`{"type":"response.output_item.done","output_index":0,"item":` + item + `}`,
		fmt.Sprintf(`{"type":"response.completed","response":{"id":"resp_demo","output":[],"usage":{"input_tokens":%d,"output_tokens":%d}}}`, in, out),
	} {
		_, _ = fmt.Fprintf(w, "data: %s\n\n", event) // a caller that has gone needs no answer
	}
}

func answer(request rawjson.Value) string {
	var items int
	var said []string
	input := request.Get("input")
	for item := range input.Elements() {
		items++
		if content := item.Get("content"); item.Get("role").Str() == "user" {
			said = append(said, content.First().Get("text").Or(content).Str())
		}
	}
	text := fmt.Sprintf("I am statefuld's scripted demo, not a real model. I keep no state and send no deltas. "+
		"This request gave me %d bytes of context in %d item(s).", len(input), items)
	if model := request.Get("model").Str(); model != Model {
		text += fmt.Sprintf(" You asked for %.80q, but this statefuld has no real upstream: set --upstream or STATEFULD_UPSTREAM.", model)
	}
	if n := len(said); n > 1 && !strings.HasPrefix(said[n-2], "<") { // A message in tags is a note of Codex's, not the user's.
		text += fmt.Sprintf(" Before this, you said %.80q.", said[n-2])
	}
	if offersSearch(request) {
		text += " Ask me to search for something, and I will."
	}
	return text
}
