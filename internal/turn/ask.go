package turn

import (
	"cmp"
	"context"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// cacheName names the turns whose contexts start alike, so that the upstream
// prepares their items once. A context that is not kept starts no later one.
func (t *turn) cacheName() string {
	if t.keep() == state.KeepNothing && t.request.Conversation == "" {
		return ""
	}
	return t.call.Tenant + cmp.Or(t.request.Conversation, t.id.Tree)
}

// fromCaller returns a request with who asks, and what they may use.
func (t *turn) fromCaller(request upstream.Request) upstream.Request {
	request.Tenant, request.Header, request.CheckModel = t.call.Tenant, t.call.Header, t.member.CheckModel
	return request
}

// ask gets one answer from the upstream, in as many attempts as its plan finds
// worthwhile, and returns the last of them.
func (t *turn) ask(ctx context.Context, request upstream.Request, out *outlet) attempt {
	request = t.fromCaller(request)
	plan := t.Upstream.Plan(request)
	for {
		a := t.attempt(ctx, plan, out)
		if t.member.HasBudget() { // An estimate reads the whole context, and only a budget needs one.
			a.estimate = estimateUsage(ctx, request, a)
		}
		t.attempts = append(t.attempts, a)
		if a.err == nil || a.shown {
			return a
		}
		if a.err = plan.Revise(ctx, a.err); a.err != nil {
			return a
		}
	}
}

// A note is what a response says of the ways in which statefuld changed its request.
type note struct {
	Adapted []string `json:"adapted,omitempty"`
	Dropped []string `json:"dropped,omitempty"`
}

// sayChanges puts a note in the response, where a program can read it. If the note is
// empty, it takes away that of an attempt that was abandoned.
func (t *turn) sayChanges(n note) {
	if t.isCodex() {
		n.Dropped = nil // Codex always loses something, and has no use for the list.
	}
	if len(n.Adapted)+len(n.Dropped) > 0 {
		t.annotate(rawjson.Field("statefuld", rawjson.Marshal(n)))
	} else if len(t.attempts) > 0 {
		t.annotate(rawjson.Field("statefuld", nil))
	}
}

// sayModel makes the response name the model that answers, which is not the one
// that was asked for after a fallback or under an alias. name may be empty.
func (t *turn) sayModel(name string) {
	if name != "" && name != t.settings.Get("model").Str() {
		t.settings = t.settings.Object().With(rawjson.Text("model", name)).Raw()
		t.annotate()
	}
}
