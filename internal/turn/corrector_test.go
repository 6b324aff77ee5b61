package turn

import (
	"bytes"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

const wantsSafe = `"input":"go","text":{"format":{"type":"json_schema","name":"n","strict":true,"schema":{"required":["safe"],"additionalProperties":{"type":"boolean"}}}}`

func newJSONObjectRig(t *testing.T, o upstream.Options) *rig {
	o.Adapt = []string{"json_object"}
	return newRig(t, o)
}

func TestAnAnswerThatBreaksItsSchemaIsAskedForAgain(t *testing.T) {
	for _, o := range []upstream.Options{{API: "chat"}, {API: "responses"}} {
		r := newJSONObjectRig(t, o)
		r.up.Then(testkit.Say(`{"verdict":true}`), testkit.Say("```json\n{\"safe\":true}\n```"))
		_, err := r.run(t, `"stream":true,%s`, wantsSafe)
		testkit.Must(t, err)
		testkit.Must(t, r.events.Check(false))
		if r.events.Text() != `{"safe":true}` || len(r.events.Items()) != 1 || r.events.Last().Get("response", "usage", "total_tokens").Count() != 36 {
			t.Errorf("%s: got %s", o.API, r.events)
		}
		if sent := string(r.up.Last().Body); !strings.Contains(sent, "missing property 'safe'") || !strings.Contains(sent, "verdict") {
			t.Errorf("%s: the model was not told why: %s", o.API, sent)
		}
	}
}

func TestASecondMisfitIsFinal(t *testing.T) {
	r, log := newJSONObjectRig(t, upstream.Options{API: "chat"}), new(bytes.Buffer)
	r.Logger = slog.New(slog.NewTextHandler(log, nil))
	r.up.Always(testkit.Say(`{"safe":true,"PRIVATE":1}`))
	_, err := r.run(t, "%s", wantsSafe)
	if err == nil || wire.AsError(err).Code != "invalid_model_output" || !failure.IsLasting(err) || r.up.Last().N != 2 {
		t.Fatalf("got %v after %d calls", err, r.up.Last().N)
	}
	if !strings.Contains(err.Error(), "PRIVATE") || strings.Contains(log.String(), "PRIVATE") {
		t.Errorf("only the client may learn of the content; it got %v, and the log has %s", err, log)
	}
}

func TestASchemaThatCannotBeCheckedCostsNothing(t *testing.T) {
	r := newJSONObjectRig(t, upstream.Options{API: "chat"})
	_, err := r.run(t, `"input":"go","text":{"format":{"type":"json_schema","name":"n","schema":{"$ref":"#/nowhere"}}}`)
	if err == nil || wire.AsError(err).Status != http.StatusBadRequest || r.up.Last().N != 0 {
		t.Errorf("got %v after %d calls", err, r.up.Last().N)
	}
}

func TestNoStrictCallIsReleasedBeforeTheStopReason(t *testing.T) {
	for reason, want := range map[string]int{"tool_use": 2, "schema_enforcement_failed": 0} {
		r := newRig(t, upstream.Options{API: "messages"})
		r.up.ThenOnPost(testkit.Stream(
			`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","name":"f","input":{}}}`, `{"type":"content_block_stop","index":0}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"b","name":"f","input":{}}}`, `{"type":"content_block_stop","index":1}`,
			`{"type":"message_delta","delta":{"stop_reason":"`+reason+`"}}`, `{"type":"message_stop"}`))
		_, err := r.run(t, `"stream":true,"input":"go","tools":[{"type":"function","name":"f","strict":true,"parameters":{"type":"object"}}]`)
		if err != nil || len(r.events.Items()) != want {
			t.Errorf("%s: got %v, %s", reason, err, r.events)
		}
	}
}
