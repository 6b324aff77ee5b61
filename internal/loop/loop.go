// Package loop notices a request that has come back to a statefuld which sent it.
//
// Each server adds a random mark to a header, and passes that on to its upstream.
// Via would be the usual place, but a statefuld with no keys takes that header as
// the sign of a proxy, and refuses the request.
package loop

import (
	"crypto/rand"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/wire"
)

// Header lists the marks of the servers that a request has been through.
const Header = "Statefuld-Loop"

// Code is that of the error for a request that has come back.
const Code = "upstream_loop"

// maxMarks bounds the header. No chain that is meant is so long.
const maxMarks = 16

// A Mark stands for one server until it stops. It tells nothing of the server or its users.
type Mark string

var markSyntax = regexp.MustCompile(`^[A-Z2-7]{16}$`)

// NewMark returns a mark that no other server has.
func NewMark() Mark { return Mark(rand.Text()[:16]) }

// AddTo returns a copy of a request's header with the mark added, or an error if
// the request has been here before. It drops whatever is no mark, so that a
// client cannot send words of its own to the upstream this way.
func (m Mark) AddTo(header http.Header) (http.Header, error) {
	var marks []string
	for field := range strings.SplitSeq(strings.Join(header.Values(Header), ","), ",") {
		if field = strings.TrimSpace(field); markSyntax.MatchString(field) {
			marks = append(marks, field)
		}
	}
	if slices.Contains(marks, string(m)) || len(marks) >= maxMarks {
		return nil, &wire.Error{Status: http.StatusLoopDetected, Code: Code, Message: Message, NoRetry: true}
	}
	marked := make(http.Header, len(header)+1)
	maps.Copy(marked, header)
	marked.Set(Header, strings.Join(append(marks, string(m)), ", "))
	return marked, nil
}

// Message is that of the error for a request that has come back.
const Message = "statefuld was calling itself: its upstream leads back to it, directly or through another server."
