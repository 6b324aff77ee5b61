package turn

import (
	"context"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// A rescuer is the script around an answer for Codex. Where that ends in an overflow
// which a summary can mend, it has Codex compact its thread. See [codex.Policy.Rescue].
type rescuer struct {
	script
	turn *turn
}

func (t *turn) withRescue(s script) script {
	if !t.policy.Attended {
		return s
	}
	return rescuer{s, t}
}

func (r rescuer) next(ctx context.Context, last *reply) (step, error) {
	next, err := r.script.next(ctx, last)
	if err == nil || last == nil || last.Overflow == nil {
		return next, err
	}
	t := r.turn
	notice := t.policy.Rescue(t.context, t.prompt.visible)
	if notice == nil {
		return next, err
	}
	t.isRescued = true
	return step{items: []rawjson.Value{notice}}, nil
}
