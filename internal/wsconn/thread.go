package wsconn

import (
	"maps"
	"net/http"
)

// ThreadHeaders say which conversation a request belongs to, and nothing about who may ask. Under
// [LinkV2] each lane has its own, or else every sub-agent of Codex would need a socket to itself.
var ThreadHeaders = []string{"Session-Id", "Session_id", "Thread-Id", "Conversation_id", "X-Codex-Parent-Thread-Id", "X-Openai-Subagent"}

// SplitThread returns a header's [ThreadHeaders], and the rest of it. Neither is nil.
func SplitThread(header http.Header) (thread, rest http.Header) {
	thread, rest = http.Header{}, make(http.Header, len(header))
	maps.Copy(rest, header)
	for _, name := range ThreadHeaders {
		if values, has := header[name]; has {
			thread[name] = values
			delete(rest, name)
		}
	}
	return thread, rest
}
