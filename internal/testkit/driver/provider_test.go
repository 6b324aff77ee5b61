package driver

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

// summaryWords are in every request for a summary, statefuld's and the clients' own.
const summaryWords = "replaced by a summary"

// A call is the record of one request to a model.
type call struct {
	model     *model
	size      int
	read      []mark
	isSummary bool
	isHosted  bool // it calls a tool that statefuld runs

	refused proof
	fault   *fault
	said    mark   // Its reasoning has the same number.
	spoken  string // the text or the arguments, which the deltas should add up to
	bill    tokens // zero unless the model got to its end

	isAccepted bool
	hasSpoken  bool // it has sent some of its answer
	isMute     bool // its answer has no text
	isOrphan   bool // it was stalled, and statefuld never hung up
}

func (c *call) isPaid() bool { return c.bill != tokens{} }

// isAnswer reports whether the client should get what the call said.
func (c *call) isAnswer() bool { return c.isPaid() && !c.isSummary && !c.isMute && !c.isHosted }

func (c *call) String() string {
	text := fmt.Sprintf("%s read %d bytes %v", c.model.name, c.size, slices.Compact(slices.Clone(c.read)))
	if c.isSummary {
		text += " for a summary"
	}
	if c.refused != "" {
		text += ", refused: " + string(c.refused)
	}
	if c.fault != nil {
		text += ", fault: " + c.fault.name
	}
	if c.isPaid() {
		text += fmt.Sprintf(", said %v, billed %v", c.said, c.bill)
	}
	return text
}

// An exchange is a call that is being answered.
type exchange struct {
	*call
	turn    *turn
	writer  http.ResponseWriter
	request testkit.Request
	speech  speech
}

// provide returns the reply of a model's provider.
func (w *world) provide(m *model) testkit.Reply {
	return func(writer http.ResponseWriter, r testkit.Request) {
		if r.Method != http.MethodPost {
			fmt.Fprint(writer, `{"data":[]}`)
			return
		}
		c := &call{model: m, size: len(r.Body), isSummary: bytes.Contains(r.Body, []byte(summaryWords))}
		for _, field := range []string{"instructions", "system", "messages", "input"} {
			c.read = append(c.read, marksIn(r.Body.Get(field))...)
		}
		c.read = slices.CompactFunc(c.read, func(a, b mark) bool { return a == b && a.kind == toolCall }) // A result may repeat its query.
		var words string
		words, c.refused = m.refusal(r.Body)
		x := &exchange{call: c, turn: w.current.Load(), writer: writer, request: r}
		defer x.turn.begin(c)()
		switch {
		case c.refused != "":
			testkit.Refuse(http.StatusBadRequest, words)(writer, r)
		case c.fault != nil:
			x.compose(w.texts)
			c.fault.strike(x)
		default:
			x.compose(w.texts)
			x.answer()
		}
	}
}

func (x *exchange) compose(t *texts) {
	x.said = t.newMark(answerText)
	switch hosted := x.turn.dueFunction(x.request.Body); {
	case x.isSummary:
		x.said.kind = summary
	case hosted != "" || x.turn.callsTool:
		x.said.kind, x.speech.callID = toolCall, callID(x.said)
		x.speech.function, x.isHosted = cmp.Or(hosted, toolName), hosted != ""
	}
	x.speech.thought, x.speech.text = t.write(x.said.as(reasoning), 0), t.write(x.said, 30)
	x.speech.bill = tokens{x.size / 4, 10 + x.said.n%7}
}

func (x *exchange) send(events ...string) {
	x.isAccepted, x.hasSpoken = true, len(events) > 0
	if x.turn.world.relay == nil || len(events) == 0 {
		testkit.Stream(events...)(x.writer, x.request)
		return
	}
	for _, event := range events { // The pauses let a cut fall while the model still speaks.
		time.Sleep(100 * time.Microsecond)
		testkit.Stream(event)(x.writer, x.request)
	}
}

func (x *exchange) answer() {
	x.finish(slices.Concat(dialects[x.model.api](x.speech)))
}

// answerRest goes on from answerHalf.
func (x *exchange) answerRest() {
	_, ending := dialects[x.model.api](x.speech)
	x.finish(ending)
}

func (x *exchange) finish(events []string) {
	x.bill, x.isMute, x.spoken = x.speech.bill, x.speech.text == "", x.speech.spoken()
	x.send(events...)
}

// answerHalf stops in the middle of the text or the call.
func (x *exchange) answerHalf() {
	body, _ := dialects[x.model.api](x.speech)
	x.send(body...)
}

// stall waits for statefuld to hang up.
func (x *exchange) stall() {
	select {
	case <-x.request.Context().Done():
	case <-time.After(testkit.Patience):
		x.isOrphan = true
	}
}
