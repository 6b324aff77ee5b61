package driver

import (
	"net/http"

	"github.com/statefuld/statefuld/internal/testkit"
)

// A fault is something that goes wrong in a turn.
type fault struct {
	name   string
	suits  func(*request) bool        // nil means always
	strike func(*exchange)            // takes the place of one answer
	during func(*world) (mend func()) // lasts for the whole turn, in place of strike

	persists  bool // the model that it strikes stays so for the rest of the turn
	fallsBack bool // another model should be asked, unless the client has seen some of the answer
	severs    bool // the far side of a link cannot report the end of the turn
	isHidden  bool // the client should notice nothing
	stopsUser bool // the response ends early and is kept, so its client does not try it again
}

// misleading would prove a loss, if it came with a refusal of the request.
const misleading = "The image service is busy. This model's maximum context length is 100 tokens."

var faults = []*fault{
	{name: "rate limit", fallsBack: true, strike: func(x *exchange) {
		x.writer.Header().Set("Retry-After-Ms", "1") // so that the model is soon asked again
		testkit.Refuse(http.StatusTooManyRequests, "Rate limit reached.")(x.writer, x.request)
	}},
	{name: "outage", fallsBack: true, persists: true, strike: func(x *exchange) {
		testkit.Refuse(http.StatusServiceUnavailable, misleading)(x.writer, x.request)
	}},
	{name: "cut before the answer", fallsBack: true, strike: func(x *exchange) {
		x.send()
		panic(http.ErrAbortHandler)
	}},
	{name: "cut in the answer", fallsBack: true, strike: func(x *exchange) {
		x.answerHalf()
		panic(http.ErrAbortHandler)
	}},
	{name: "output limit", stopsUser: true, suits: func(r *request) bool { return !r.callsTool && r.hostedCalls == nil }, strike: func(x *exchange) {
		x.speech.isAtLimit = true
		x.answer()
	}},
	{name: "only a thought", stopsUser: true, suits: func(r *request) bool { return !r.callsTool && r.hostedCalls == nil }, strike: func(x *exchange) {
		x.speech.text = ""
		x.answer()
	}},
	{name: "interrupt", severs: true, stopsUser: true, suits: func(r *request) bool { return r.transport.interrupts }, strike: func(x *exchange) {
		x.answerHalf()
		x.turn.interrupt()
		x.stall()
	}},
	{name: "hang-up", severs: true, strike: func(x *exchange) {
		x.answerHalf()
		x.turn.hangUp()
		x.stall()
	}},
	{name: "link cut", isHidden: true, suits: func(r *request) bool { return r.world.isLinked() }, strike: func(x *exchange) {
		x.answerHalf()
		x.turn.world.far.network.drop()
		x.answerRest()
	}},
	// With no fallback, the turn would wait for the link.
	{name: "link down", suits: func(r *request) bool { return r.world.hasSpare }, during: func(w *world) func() {
		return w.far.network.takeDown()
	}},
}

// chooseFault returns nil for most requests.
func (w *world) chooseFault(r *request) *fault {
	if f := pick(w.dice, faults); w.dice.oneIn(3) && (f.suits == nil || f.suits(r)) {
		return f
	}
	return nil
}

// events happen between two turns. None may change what a model reads, or what has been counted.
var events = []struct {
	name   string
	oneIn  int
	happen func(*world) error
}{
	{"the client's server restarts", 14, func(w *world) error { return w.restart(w.near) }},
	{"the providers' server restarts", 14, func(w *world) error { return w.restart(w.far) }},
	{"the link drops, if there is one", 14, func(w *world) error {
		if w.isLinked() {
			w.far.network.drop()
		}
		return nil
	}},
}

func (w *world) passTime() error {
	for _, e := range events {
		if w.dice.oneIn(e.oneIn) {
			w.note("%s", e.name)
			if err := e.happen(w); err != nil {
				return err
			}
		}
	}
	return nil
}
