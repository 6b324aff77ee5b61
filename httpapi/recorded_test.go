package httpapi

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// These tests hold statefuld to the recordings of OpenAI's service that vllm-project/agentic-api publishes.

func TestACancelledResponseIsContinuedFromItsInput(t *testing.T) {
	eachStore(t, func(t *testing.T, a, b *rig) {
		a.up.Then(testkit.Paused("never ends", nil))
		id := a.mustDo("POST", "/responses", `{"model":"m","input":"one","background":true}`).Body.Get("id").Str()
		testkit.Eventually(t, "the upstream is called", func() bool { return a.up.Last().N == 1 })
		b.mustDo("POST", "/responses/"+id+"/cancel", "")

		b.mustDo("POST", "/responses", fmt.Sprintf(`{"model":"m","input":"two","previous_response_id":%q}`, id))
		a.up.WantContext(t, "user: one", "user: two")
		a.client().Ask(`"input":"three","store":false,"previous_response_id":%q`, id)
		a.up.WantContext(t, "user: one", "user: three")
	})
}

func TestADeletedResponseIsNamedAsOpenAIDoes(t *testing.T) {
	r := newRig(t, config{})
	id := r.mustDo("POST", "/responses", `{"model":"m","input":"one"}`).Body.Get("id").Str()
	if reply := r.mustDo("DELETE", "/responses/"+id, "").Body; reply.Get("object").Str() != "response.deleted" {
		t.Errorf("got %s", reply)
	}
	child := r.client().Do("POST", "/responses", fmt.Sprintf(`{"model":"m","previous_response_id":%q}`, id))
	wantWords(t, child.Body.Get("error", "message").Str(), "Previous response with id '"+id+"' not found.")
}

func TestTheRangeOfMaxToolCalls(t *testing.T) {
	r := newRig(t, config{})
	for want, limits := range map[int][]string{
		http.StatusOK:         {"1", "2.0", "2147483648", "9223372036854775807", "null"},
		http.StatusBadRequest: {"0", "-1", "1.5", `"3"`, "1e999"},
	} {
		for _, limit := range limits {
			if reply := r.client().Do("POST", "/responses", `{"model":"m","input":"one","max_tool_calls":`+limit+`}`); reply.Status != want {
				t.Errorf("%s gets %d: %s", limit, reply.Status, reply.Body)
			}
		}
	}
}
