package turn

import (
	"cmp"

	"github.com/statefuld/statefuld/internal/prefix"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// watchPrefix begins to compare the turn's prompts with the last one of its thread.
func (t *turn) watchPrefix() {
	place := prefix.Place{
		Tenant: t.call.Tenant, Parent: t.request.Parent,
		Thread: cmp.Or(t.request.Conversation, t.policy.Thread), Resends: t.request.Conversation == "" && t.policy.Thread != "",
	}
	if t.keep() != state.KeepNothing {
		place.Response = t.draft.ID()
	}
	t.facts.prefix = t.prefixes.Watch(place)
}

// notePrompt takes a call that has ended. One that was refused has not touched the provider's
// cache. A summary of our own shows in the next prompt, as a change of its items.
func (t *turn) notePrompt(q *question, call upstream.Call) {
	if call.Accepted && (!q.isAside || t.policy.Summary && !q.isOurs) {
		t.facts.prefix.Note(prefix.Prompt{
			Model: cmp.Or(call.Model, t.askedModel()), Fields: t.request.Fields, Functions: call.Functions, Items: call.Context, IsAside: q.isAside,
		})
	}
}
