package profile

import "net/url"

// A ContextCutter is a server that drops the oldest messages of a context that is
// too long, and answers as if it had read them.
//
// The cut is found by counting words, so it is missed in a request that has more tokens than
// the window but fewer words, if the server's count is still above the words. A thread that keeps
// growing is caught on a later turn. A window that fills while the model is writing is missed too.
type ContextCutter struct {
	profile, port string // it is known by either
	// Loaded is the route that lists the models in memory, relative to the one that ends in /v1.
	Loaded string
	// Window is the field of such a model that holds its window, and DefaultTag
	// is what the list adds to a name that has no tag.
	Window, DefaultTag string
}

// From runs of Ollama 0.24.0, on all three of its APIs.
var contextCutters = []ContextCutter{
	{profile: ollama.Name, port: "11434", Loaded: "../api/ps", Window: "context_length", DefaultTag: ":latest"},
}

// ContextCutterAt returns the row for an upstream, or nil if it is not known to cut contexts.
func ContextCutterAt(base *url.URL, p Profile) *ContextCutter {
	for _, row := range contextCutters {
		if row.profile == p.Name || row.port == base.Port() {
			return &row
		}
	}
	return nil
}

// An AnswerCutter is a server whose Responses API calls an answer completed even when a limit has cut it.
type AnswerCutter struct {
	Window string // the path to a model's window, in its entry in the list of models
}

// AnswerCutters are by the Server header of their replies. The row is from runs of build 9222.
var AnswerCutters = map[string]AnswerCutter{"llama.cpp": {Window: "meta.n_ctx"}}
