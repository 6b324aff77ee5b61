package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// A backgroundRun belongs to the user who started it.
type backgroundRun struct {
	id, input string
	started   interval
	addition  *addition // nil outside a conversation

	outcome  string    // its last status, once it has ended
	ended    interval  // the request that learned of the outcome
	response *response // once it has completed
}

func (u *user) startRun(member, id, input string) (testkit.HTTPReply, *backgroundRun) {
	start := u.now()
	reply := u.call(http.MethodPost, "/responses", fmt.Sprintf(`{"model":"m","background":true,%q:%q,"input":%q}`, member, id, input))
	return reply, &backgroundRun{id: reply.Body.Get("id").Str(), input: input, started: u.since(start)}
}

func (u *user) runInChain() {
	parent := u.chooseParent()
	reply, run := u.startRun("previous_response_id", parent.id, parent.digest+"/"+u.uniqueText()+slowly)
	switch {
	case u.callFailed(reply) || u.parentMissing(parent, run.started, reply.Body.Get("error", "code").Str()):
	case reply.Status == http.StatusOK:
		u.attend(run)
	default:
		u.t.Errorf("starting a run: %s", reply.Body)
	}
}

func (u *user) runInConversation(c *conversation) {
	input := inConversation + "/" + u.uniqueText() + slowly
	a := u.beginTurn(c, input)
	a.byRun = true
	reply, run := u.startRun("conversation", c.id, input)
	if u.succeeded(c, reply) {
		run.addition = a
		u.attend(run)
	}
}

// attend cancels, follows or polls a run, at either replica. A run whose process was
// killed takes ten seconds to fail, so the user soon leaves it for the final check.
func (u *user) attend(run *backgroundRun) {
	const usualLength, attention = 70 * time.Millisecond, 300 * time.Millisecond
	u.locked(func() { u.runs = append(u.runs, run) })
	u.count("acknowledged: background runs")
	u.client = u.clients[u.random.IntN(len(u.clients))]
	switch u.random.IntN(3) {
	case 0:
		time.Sleep(time.Duration(u.random.Int64N(int64(usualLength * 3 / 2))))
		u.cancel(run)
	case 1:
		u.replay(run, attention)
	}
	for deadline := time.Now().Add(attention); u.ask(run, http.MethodGet, "") && run.outcome == "" && time.Now().Before(deadline); {
		time.Sleep(usualLength / 3)
	}
}

func (u *user) cancel(run *backgroundRun) bool { return u.ask(run, http.MethodPost, "/cancel") }

// ask polls or cancels a run, and reports whether the replica answered.
func (u *user) ask(run *backgroundRun, method, action string) bool {
	start := u.now()
	reply := u.call(method, "/responses/"+run.id+action, "")
	switch {
	case u.callFailed(reply):
		return false
	case reply.Status == http.StatusOK:
		u.noteStatus(run, u.since(start), reply.Body)
	case !u.mayBeGone(run, reply):
		u.t.Errorf("%s%s: %s", run.id, action, reply.Body)
	}
	return true
}

// mayBeGone reports whether a reply says that a run is gone, and a deletion, a crash or an upgrade explains it.
func (u *user) mayBeGone(run *backgroundRun, reply testkit.HTTPReply) bool {
	deleted := run.response != nil && run.response.deletion != nil
	return reply.Status == http.StatusNotFound && (deleted || u.mayBeLost(run.started, u.now()) || u.mayMissMigrated())
}

// noteStatus checks that a run keeps its outcome, and notes a new one.
func (u *user) noteStatus(run *backgroundRun, request interval, described rawjson.Value) {
	status := described.Get("status").Str()
	if run.outcome != "" && u.stillHolds(run.ended, request) {
		if status != run.outcome {
			u.t.Errorf("%s was %s, and is now %s", run.id, run.outcome, status)
		}
		return
	}
	if status == wire.Queued || status == wire.InProgress {
		return
	}
	run.outcome, run.ended = status, request
	if status != wire.Completed || run.response != nil {
		return
	}
	run.response = &response{id: run.id, stored: true, made: interval{run.started.start, request.end}}
	if run.addition != nil {
		run.addition.end = request.end
	}
	for item := range described.Get("output").Elements() {
		u.noteCompleted(run.response, run.input, testkit.TextOf(item.Get("content")))
	}
}

// replay checks a run's stream, and reports whether the replica answered in time.
func (u *user) replay(run *backgroundRun, limit time.Duration) bool {
	start := u.now()
	reply := u.callWithin(limit, http.MethodGet, "/responses/"+run.id+"?stream=true", "")
	if u.callFailed(reply) {
		return false
	}
	switch turn := reply.Turn(); {
	case u.mayBeGone(run, reply):
	case turn.Status() == "":
		u.t.Errorf("the replay of %s has no terminal event: %s", run.id, turn)
	case turn.Status() == "error":
		// A stream that cannot go on, because the store is away or has lost its events, says so.
		if u.failedClearly(false, turn.Code()) {
			return false
		}
		if !u.mayBeLost(u.since(run.started.start), never) && !u.mayMissMigrated() {
			u.t.Errorf("the replay of %s ends with %s", run.id, turn.Last())
		}
	case turn.Status() == wire.Completed:
		if err := turn.Check(false); err != nil {
			u.t.Errorf("the replay of %s is completed, and has a hole: %v", run.id, err)
		}
		u.noteStatus(run, u.since(start), turn.Last().Get("response"))
	}
	u.count("checked: replays")
	return true
}

// noteCancellation tells the model that a run must have added nothing, once no crash can undo its cancellation.
func (s *soak) noteCancellation(run *backgroundRun) {
	if run.outcome != wire.Cancelled {
		return
	}
	s.count("acknowledged: cancellations")
	if run.addition != nil {
		// Items that were added and then lost in a crash may have been seen before it.
		run.addition.cancelled = !s.mayBeLost(interval{run.started.start, run.ended.end}, never)
	}
}
