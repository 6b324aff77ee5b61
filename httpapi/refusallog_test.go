package httpapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

func TestAWrongPathSaysWhatToChange(t *testing.T) {
	c := newRig(t, config{}).client()
	for path, words := range map[string]string{
		"/v1/responses/responses":               `base URL has \"/responses\" too much`,
		"/responses/models":                     `base URL has \"/responses\" too much`,
		"/responses/conversations/conv_1/items": `base URL has \"/responses\" too much`,
		"/v1/responses/v1/responses":            `base URL has \"/responses/v1\" too much`,
		"/v1/conversations/responses":           `base URL has \"/conversations\" too much`,
		"/v1/v1/responses/":                     `base URL has \"/v1\" too much`,
		"/api/v1/models":                        `base URL has \"/api\" too much`,
		"/v1/chat/completions/responses":        `base URL has \"/chat/completions\" too much`,
		"/v1/responses/chat/completions":        "speaks Chat Completions",
		"/v1/v1/messages":                       "speaks Anthropic's Messages",
		"/v1/files":                             "It serves the Responses API",
	} {
		for _, method := range []string{"GET", "POST", "DELETE", "PUT", "OPTIONS"} {
			if reply := c.Do(method, path, ""); reply.Status != http.StatusNotFound || !strings.Contains(string(reply.Body), words) {
				t.Errorf("%s %s: %d %s", method, path, reply.Status, reply.Body)
			}
		}
	}
	if reply := c.Do("GET", "/models/responses", ""); strings.Contains(string(reply.Body), "unknown_url") {
		t.Errorf("a model may have any name, but got %s", reply.Body)
	}
}

func TestRequestsThatEndOutsideATurnAreLogged(t *testing.T) {
	r := newRig(t, config{Options: Options{Keys: []Key{{Name: "ann", Secret: "sk-one"}}}})
	c := r.client()
	c.Do("GET", "/sk-one/a%0Ab?token=SECRET", "")
	for i := range 100 {
		c.Do("GET", fmt.Sprint("/scan/", i), "")
	}
	for _, base := range []string{"/v1/responses", "/models"} {
		misled := testkit.NewClient(t, r.url+base, "sk-one")
		misled.Dial()
	}
	c.Do("PUT", "/conversations", "")
	c.Do("GET", "/responses", "")
	c.Do("GET", "/responses/resp_1", "")
	c.Do("POST", "/conversations", `{"items":[7]}`)
	c.SendRaw(`{"type":"SECRET"}`)
	c.Next()
	c.Header.Set("Upgrade", "websocket")
	c.Do("GET", "/responses", "")
	log := r.log.String()
	wantWords(t, log, `path="/[redacted]/a\nb" status=404`, "path=/v1/responses/v1/responses status=404", "method=PUT path=/conversations status=405",
		"status=426 key=ann", "path=/responses/resp_1 status=404", "param=items[0]", "transport=websocket method=GET path=/v1/responses status=400 key=ann code=invalid_value param=type",
		"code=invalid_handshake")
	if strings.Contains(log, "SECRET") || strings.Contains(log, "sk-one") || strings.Count(log, "path=/scan") > 2*subjectsPerPeriod {
		t.Errorf("got %s", log)
	}
}

func TestABrowserIsAskedForItsKeyInSilence(t *testing.T) {
	r := newRig(t, config{Options: Options{Keys: []Key{{Secret: "sk-one"}}}})
	c := r.client()
	c.Header = http.Header{"Accept": {"text/html"}}
	c.Do("GET", "/favicon.ico", "")
	if reply := c.Do("GET", "/status", ""); reply.Status != http.StatusUnauthorized || r.log.String() != "" {
		t.Errorf("got %d, and the log has %s", reply.Status, r.log.String())
	}
	c.Header.Set("Authorization", "Bearer wrong")
	c.Do("GET", "/status", "")
	wantWords(t, r.log.String(), "refused a key")
}

func TestOurOwnRefusalsExplainThemselves(t *testing.T) {
	r := newRig(t, config{})
	r.postTurn(`{"model":"m","previous_response_id":"resp_gone"}`)
	r.postTurn(`{"model":"m","stream":7}`)
	r.postTurn(`{"model":"m","input":[{"type":"function_call_output","call_id":"CONTENT","output":""}]}`)
	log, shown := r.log.String(), fmt.Sprint(r.recent.Latest(""))
	wantWords(t, log, "param=previous_response_id", "parent=resp_gone", `message="'stream' must be`, "param=input[0].call_id")
	wantWords(t, shown, "Previous response with id 'resp_gone'", "'stream' must be")
	if strings.Contains(log+shown, "CONTENT") || strings.Count(log, "\n") != 3 {
		t.Errorf("got %s%s", log, shown)
	}
}

func TestARefusedCallIsLoggedButSavesNothing(t *testing.T) {
	r := newRig(t, config{})
	r.up.Then(testkit.Refuse(http.StatusForbidden, "No."))
	r.postTurn(hello)
	wantWords(t, r.log.String(), fmt.Sprintf(" bytes_out=%d ", len(r.up.Last().Body)))
	wantWords(t, r.scrape(), "upstream_sent_bytes_total 0\n")
}

func TestAnIncompleteAnswerHasItsReason(t *testing.T) {
	r := rigFor(t, "chat", testkit.Chunk(`{"content":"so"}`), testkit.Finish("length"), "[DONE]")
	r.postTurn(hello)
	wantWords(t, r.log.String(), "incomplete_reason=max_output_tokens")
	wantWords(t, r.recent.Latest("")[0].Incomplete, "max_output_tokens")
}

func TestNoClientRetriesAFailedCompaction(t *testing.T) {
	r := newRig(t, config{})
	r.up.Always(testkit.Say(" "))
	c := r.client()
	if reply := c.Do("POST", "/responses/compact", hello); reply.Header.Get("X-Should-Retry") != "false" {
		t.Errorf("got %v %s", reply.Header, reply.Body)
	}
	c.Header.Set("Originator", "codex_cli_rs")
	c.Header.Set("User-Agent", "codex_cli_rs/0.177.3")
	if turn := c.Ask(`"input":[%s,{"type":"compaction_trigger"}]`, testkit.User("go")); turn.Code() != "invalid_prompt" {
		t.Error(turn)
	}
}

func TestALinkLogsWhatARefusedCallSent(t *testing.T) {
	far := newRig(t, config{})
	far.up.Always(testkit.Refuse(http.StatusForbidden, "No."))
	near := serve(t, far.url, config{upstream: upstream.Options{API: "websocket"}})
	near.postTurn(hello)
	if log := near.log.String(); !strings.Contains(log, "status=403") || strings.Contains(log, "bytes_out=0") {
		t.Errorf("got %s", log)
	}
}
