package turn

import (
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

const callAsText = `<tool_call>{"name":"f","arguments":{}}</tool_call>`

func TestCallAsTextNeedsAToolOnOffer(t *testing.T) {
	const offer = `,"tools":[{"type":"function","name":"f"}]`
	for _, profile := range []string{"native", "plain"} {
		for fields, isCalled := range map[string]bool{offer: true, offer + `,"tool_choice":"none"`: false, "": false} {
			r := newRig(t, upstream.Options{Profile: profile})
			r.up.Then(testkit.Stream(testkit.Events(testkit.Assistant(callAsText))...))
			_, err := r.Run(t.Context(), r.call(`{"model":"m","input":"go","stream":true`+fields+`}`))
			testkit.Must(t, err)
			if items := r.events.Items(); len(items) != 1 || (items[0].Get("name").Str() == "f") != isCalled {
				t.Errorf("%s, %s: got %s", profile, fields, items)
			}
		}
	}
}

func TestCallAsTextIsNoSummary(t *testing.T) {
	r := newRig(t, upstream.Options{})
	r.up.Always(testkit.Stream(testkit.Events(testkit.Assistant(callAsText))...))
	call := r.call(`{"model":"m","input":"go"}`)
	call.Compact = true
	if reply, err := r.Run(t.Context(), call); err == nil || !strings.Contains(err.Error(), "asked twice") {
		t.Errorf("got %s, %v", reply, err)
	}
}
