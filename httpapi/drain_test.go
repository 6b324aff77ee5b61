package httpapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3/responses"

	"github.com/statefuld/statefuld/internal/testkit"
)

// startDrain begins a drain that a background response keeps going. It returns
// that response's path, and a function that waits for the drain to end in time.
func (r *rig) startDrain() (path string, wait func()) {
	r.up.Then(testkit.Paused("never ends", nil))
	id := r.client().Do("POST", "/responses", `{"model":"m","input":"go","background":true}`).Body.Get("id").Str()
	testkit.Eventually(r.t, "the model is called", func() bool { return r.up.Last().N > 0 })
	done := make(chan error, 1)
	go func() { done <- r.Shutdown(r.t.Context()) }()
	<-r.work.draining
	return "/v1/responses/" + id, func() {
		select {
		case err := <-done:
			testkit.Must(r.t, err)
		case <-time.After(testkit.Patience):
			r.t.Fatal("the drain does not end")
		}
	}
}

func (r *rig) codexThread(thread string) *testkit.Client {
	c := r.client()
	c.Header.Set("Originator", "codex_exec")
	c.Header.Set("Thread-Id", thread)
	return c
}

func wantFailure(t *testing.T, turn testkit.Turn, code, words string) {
	t.Helper()
	reason := turn.Last().Get("response", "error")
	if reason.Get("code").Str() != code || !strings.Contains(reason.Get("message").Str(), words) {
		t.Errorf("got %s, want %s with %q", turn.Last(), code, words)
	}
}

func TestDrainServesReadsAndCancels(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	c := r.client()
	conversation := "/conversations/" + c.Do("POST", "/conversations", "{}").Body.Get("id").Str()
	response, wait := r.startDrain()
	for request, want := range map[string]int{
		"GET " + response: 200, "GET " + response + "/input_items": 200, "GET " + conversation: 200, "GET " + conversation + "/items": 200,
		"POST /responses": 503, "POST /conversations": 503, "DELETE " + response: 503, "GET /readyz": 503,
	} {
		method, path, _ := strings.Cut(request, " ")
		if status := c.Do(method, path, "").Status; status != want {
			t.Errorf("%s: got %d, want %d", request, status, want)
		}
	}
	if status := c.Dial(); status != http.StatusServiceUnavailable {
		t.Errorf("a socket that is not Codex's got %d", status)
	}
	follower := r.sdk("sk-one").Responses.GetStreaming(t.Context(), strings.TrimPrefix(response, "/v1/responses/"), responses.ResponseGetParams{})
	defer follower.Close()
	if reply := c.Do("POST", response+"/cancel", ""); reply.Body.Get("status").Str() != "cancelled" {
		t.Errorf("the cancel got %s", reply.Body)
	}
	last := ""
	for follower.Next() {
		last = follower.Current().Type
	}
	if last != "response.failed" {
		t.Errorf("the stream ended with %q (%v)", last, follower.Err())
	}
	wait()
	if status := c.Do("GET", response, "").Status; status != http.StatusServiceUnavailable {
		t.Errorf("a read after the drain got %d", status)
	}
}

func TestLateReadDoesNotHoldUpTheDrain(t *testing.T) {
	t.Parallel()
	c := config{store: testkit.NewRedis(t).URL}
	r, other := newRig(t, c), newRig(t, c)
	other.up.Then(testkit.Paused("never ends", nil))
	elsewhere := other.client().Do("POST", "/responses", `{"model":"m","input":"go","background":true}`).Body.Get("id").Str()
	response, wait := r.startDrain()
	follower := r.sdk("sk-one").Responses.GetStreaming(t.Context(), elsewhere, responses.ResponseGetParams{})
	defer follower.Close()
	if !follower.Next() {
		t.Fatal(follower.Err())
	}
	r.client().Do("POST", response+"/cancel", "")
	wait()
}

func TestCodexWaitsForTheDrainToEnd(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{Options: Options{Keepalive: 10 * time.Millisecond}})
	response, wait := r.startDrain()
	c := r.codexThread("a")
	prewarm := c.Must(`"input":[],"store":false,"generate":false`)
	request := fmt.Sprintf(`"input":"go","store":false,"previous_response_id":%q`, prewarm.ID())
	wantFailure(t, c.Ask("%s", request), "rate_limit_exceeded", "try again in 2s")
	c.Send("%s", request)
	if waiting := c.ReadUntil("keepalive"); waiting.Status() != "" {
		t.Fatalf("a waiting turn got %s", waiting)
	}
	r.client().Do("POST", response+"/cancel", "")
	wantFailure(t, c.Read(), "rate_limit_exceeded", "try again in 3s")
	if event := c.Next(); event.Get("code").Count() != 1012 {
		t.Errorf("the socket ended with %s", event)
	}
	wait()
	if r.up.Last().N != 1 {
		t.Error("the waiting turn called the model")
	}
}
