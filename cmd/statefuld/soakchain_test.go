package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// The input of a turn in a chain starts with a digest of all that must come before
// it, so the upstream can check the context by itself. A conversation changes under
// its users, so the context of its turns is kept and checked at the end.
const (
	inConversation = "conversation"
	slowly         = "/slowly" // ends the input of a background run, which must last long enough to be cancelled
	answerTo       = " is the digest of all up to "
)

func digest(before, line string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(before+line)))
}

// answer is the upstream. It answers with the digest of what it read.
func (s *soak) answer(w http.ResponseWriter, r testkit.Request) {
	lines := testkit.Transcript(r.Body.Get("input"))
	earlier, last := lines[:len(lines)-1], lines[len(lines)-1]
	input, before := strings.TrimPrefix(last, "user: "), ""
	for _, line := range earlier {
		before = digest(before, line)
	}
	if strings.HasPrefix(input, inConversation) {
		s.noteContext(input, earlier)
	} else if !strings.HasPrefix(input, before+"/") {
		s.t.Errorf("the upstream read a context that the chain never had: %q", lines)
	}
	s.count("checked: contexts")
	for _, event := range testkit.Events(testkit.Assistant(digest(before, last) + answerTo + input)) {
		testkit.Stream(event)(w, r)
		if strings.HasSuffix(input, slowly) {
			time.Sleep(5 * time.Millisecond)
		}
	}
}

// A response is a completed one, which only the user who made it uses. The zero value starts a chain.
type response struct {
	id, digest string // the digest is of its context and output
	depth      int
	stored     bool
	made       interval
	deletion   *interval // if one was tried; it never ends unless it was acknowledged
}

// noteCompleted checks an answer against its input, and makes the response a possible parent.
func (u *user) noteCompleted(r *response, input, answer string) {
	const recent = 20
	read, answered, _ := strings.Cut(answer, answerTo)
	before, _, _ := strings.Cut(input, "/")
	if answered != input || before != inConversation && read != digest(before, "user: "+input) {
		u.t.Errorf("%s answers %q with %q", r.id, input, answer)
	}
	r.digest = digest(read, "assistant: "+answer)
	u.recent = append(u.recent[max(0, len(u.recent)-recent):], r)
	u.completed.Add(1)
	if r.stored {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.responses = append(u.responses, r)
	}
}

func (u *user) noteTurn(r *response, input string, turn testkit.Turn) {
	if err := turn.Check(false); err != nil || turn.Status() != wire.Completed {
		u.t.Errorf("the turn for %q ended with %s (%v)", input, turn.Last(), err)
		return
	}
	u.noteCompleted(r, input, turn.Text())
}

// checkFound checks that a request found a response, or did not, as it should.
func (u *user) checkFound(r *response, request interval, found bool) {
	switch {
	case found && r.deletion != nil && u.stillHolds(*r.deletion, request):
		u.t.Errorf("%s was deleted, and is back", r.id)
	case !found && r.stored && r.deletion == nil && u.stillHolds(r.made, request) && !u.mayMissMigrated():
		u.t.Errorf("%s was reported stored, and is gone", r.id)
	}
}

// chooseParent mostly goes on from the latest response, and sometimes branches.
func (u *user) chooseParent() *response {
	const deepest = 40
	parent := u.recent[len(u.recent)-1]
	if u.random.IntN(5) == 0 {
		parent = u.recent[u.random.IntN(len(u.recent))]
	}
	if parent.depth == deepest {
		return &response{}
	}
	return parent
}

// parentMissing reports whether a turn was refused for its parent, and then has the user start a new chain.
func (u *user) parentMissing(parent *response, request interval, code string) bool {
	missing := code == wire.CodeParentNotFound
	u.checkFound(parent, request, !missing)
	if missing {
		u.count("failed: parent deleted, lost or not stored")
		u.recent[len(u.recent)-1] = &response{}
	}
	return missing
}

func (u *user) continueChain() {
	parent, store, start := u.chooseParent(), u.random.IntN(2) == 0, u.now()
	input := parent.digest + "/" + u.uniqueText()
	turn := u.client.Ask(`"store":%v,"previous_response_id":%q,"input":%q`, store, parent.id, input)
	request := u.since(start)
	if !u.turnFailed(turn) && !u.parentMissing(parent, request, turn.Code()) {
		u.noteTurn(&response{id: turn.ID(), depth: parent.depth + 1, stored: store, made: request}, input, turn)
	}
}

func (u *user) deleteResponse() {
	r := u.recent[u.random.IntN(len(u.recent))]
	if !r.stored || r.deletion != nil {
		return
	}
	r.deletion = &interval{u.now(), never}
	switch reply := u.call(http.MethodDelete, "/responses/"+r.id, ""); {
	case reply.Status == http.StatusOK:
		r.deletion.end = u.now()
		u.count("acknowledged: response deletions")
	case reply.Status != http.StatusNotFound && !u.callFailed(reply):
		u.t.Errorf("deleting %s: %s", r.id, reply.Body)
	}
}

// readResponse checks that a stored response is there with its context, unless it
// was deleted. It reports whether the replica answered.
func (u *user) readResponse(r *response) bool {
	start := u.now()
	reply := u.call(http.MethodGet, "/responses/"+r.id+"/input_items?limit=1", "")
	if u.callFailed(reply) {
		return false
	}
	u.checkFound(r, u.since(start), reply.Status == http.StatusOK)
	u.count("checked: stored responses")
	return true
}
