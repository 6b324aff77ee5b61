package upstream

import (
	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// Stream is the answer to a call, as Responses events that may need repair. It
// is for one goroutine, and must be closed.
type Stream struct {
	answer  endpoint.Answer
	from    *provider
	request *lower.Encoded
	sent    int64
	mender  *codex.Mender // nil unless the client is Codex

	requestID string
}

func newStream(answer endpoint.Answer, from *provider, request *lower.Encoded, isCodex bool) *Stream {
	s := &Stream{answer: answer, from: from, request: request, sent: request.Body.Len()}
	if isCodex {
		s.mender = codex.NewMender(request.Offered)
	}
	return s
}

// Wait blocks until there is something to write.
func (s *Stream) Wait() error { return s.answer.Wait() }

// Write gives what Wait got to a step.
func (s *Stream) Write(step *delta.Step) { s.answer.Write(step) }

// Raise turns a function call item of the answer into the call of the tool that
// the request offered, which may have had a namespace, or been of another type.
//
// If the client is Codex, it also mends a function or custom call that Codex would
// refuse. That takes the whole call, so set the WholeCalls option of package delta.
func (s *Stream) Raise(call []byte) []byte {
	if s.mender != nil {
		return s.mender.Mend(call)
	}
	return s.request.Tools.Raise(call)
}

// Sent returns the size of the request's body, or on a link that of its frames.
func (s *Stream) Sent() int64 { return s.sent }

// Close ends the call. It does not wait for the upstream.
func (s *Stream) Close() { s.answer.Close() }
