package wire

import (
	"crypto/rand"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// This file notices a request that has come back to a statefuld which sent it.
//
// Each server adds a random mark to a header, and passes that on to its upstream.
// Via would be the usual place, but a statefuld with no keys takes that header as
// the sign of a proxy, and refuses the request.

// LoopHeader lists the marks of the servers that a request has been through.
const LoopHeader = "Statefuld-Loop"

// CodeLoop is that of the error for a request that has come back.
const CodeLoop = "upstream_loop"

// maxMarks bounds the header. No chain that is meant is so long.
const maxMarks = 16

// A LoopMark stands for one server until it stops. It tells nothing of the server or its users.
type LoopMark string

var markSyntax = regexp.MustCompile(`^[A-Z2-7]{16}$`)

// NewLoopMark returns a mark that no other server has.
func NewLoopMark() LoopMark { return LoopMark(rand.Text()[:16]) }

// AddTo returns a copy of a request's header with the mark added, or an error if
// the request has been here before. It drops whatever is no mark, so that a
// client cannot send words of its own to the upstream this way.
func (m LoopMark) AddTo(header http.Header) (http.Header, error) {
	var marks []string
	for field := range strings.SplitSeq(strings.Join(header.Values(LoopHeader), ","), ",") {
		if field = strings.TrimSpace(field); markSyntax.MatchString(field) {
			marks = append(marks, field)
		}
	}
	if slices.Contains(marks, string(m)) || len(marks) >= maxMarks {
		return nil, &Error{Status: http.StatusLoopDetected, Code: CodeLoop, Message: LoopMessage, NoRetry: true}
	}
	marked := make(http.Header, len(header)+1)
	maps.Copy(marked, header)
	marked.Set(LoopHeader, strings.Join(append(marks, string(m)), ", "))
	return marked, nil
}

// LoopMessage is that of the error for a request that has come back.
const LoopMessage = "statefuld was calling itself: its upstream leads back to it, directly or through another server."
