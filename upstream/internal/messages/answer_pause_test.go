package messages

import (
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

func TestOnlyAnOpenTextBlockMayNotPause(t *testing.T) {
	tr := newTranslator(delta.NewWriter(delta.Options{}).Step(delta.StepOptions{}))
	for _, c := range []struct {
		event string
		want  bool
	}{
		{`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"so"}}`, true},
		{`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"I will"}}`, false},
		{`{"type":"content_block_stop","index":1}`, true},
	} {
		if tr.Translate(rawjson.Value(c.event)); tr.(endpoint.Pauser).MayPause() != c.want {
			t.Errorf("after %s, want %v", c.event, c.want)
		}
	}
}
