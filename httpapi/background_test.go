package httpapi

import (
	"context"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestBackgroundStreamAlwaysEnds(t *testing.T) {
	t.Parallel()
	for how, interrupt := range map[string]func(r *rig, id string){
		"deleted": func(r *rig, id string) { r.client().Do("DELETE", "/responses/"+id, "") },
		"drained": func(r *rig, _ string) {
			over, cancel := context.WithCancel(t.Context())
			cancel()
			_ = r.Shutdown(over) // It reports that the time ran out.
		},
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, config{})
			r.up.Then(testkit.Paused("never ends", nil))
			stream := r.sdk("sk-one").Responses.NewStreaming(t.Context(), inBackground(ask("go")))
			defer stream.Close()
			var turn testkit.Turn
			for stream.Next() {
				turn.Add([]byte(stream.Current().RawJSON()))
				if len(turn) == 1 {
					interrupt(r, turn.ID())
				}
			}
			last := turn.Last()
			if last.Get("type").Str() != "response.failed" || last.Get("sequence_number").Count() != len(turn)-1 {
				t.Errorf("the stream is %s (%v)", turn, stream.Err())
			}
			if message := last.Get("response", "error", "message").Str(); how == "deleted" && !strings.Contains(message, "not found") {
				t.Errorf("the reason is %q", message)
			}
		})
	}
}
