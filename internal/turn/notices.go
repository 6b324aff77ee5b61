package turn

import (
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/upstream"
)

// told returns what the user had been told before this turn.
func (t *turn) told() codex.Told { return t.policy.Told(t.context, t.prompt.notices) }

// giveNotice puts a notice before a call's answer, if there is news in how that is made.
// It takes the place of one for an earlier call, of which the client has seen nothing.
func (t *turn) giveNotice(call upstream.Call) {
	told := t.told()
	t.out.change(func(w *delta.Writer) {
		if len(t.calls) > 0 { // An earlier step may have had a notice.
			told = told.With(w.Result(time.Time{}).Output...)
		}
		serving := codex.Serving{Asked: t.askedModel(), Model: call.Model, IsFallback: call.IsFallback, Adapted: call.Adapted, BadImages: call.BadImages}
		w.Preface(t.policy.Notice(told.News(serving)...))
	})
}
