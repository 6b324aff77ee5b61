package mcp

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

const (
	asked    = `{"type":"mcp_approval_request","id":"mcpr_1","server_label":"calc","name":"wipe","arguments":"{\"a\":1}"}`
	approved = `{"type":"mcp_approval_response","approval_request_id":"mcpr_1","approve":true}`
	denied   = `{"type":"mcp_approval_response","approval_request_id":"mcpr_1","approve":false}`
)

func TestWhichToolsAsk(t *testing.T) {
	r := newRig(t)
	for policy, asks := range map[string]string{
		`null`: "add wipe", `"always"`: "add wipe", `"never"`: "", `{}`: "add wipe", `{"never":{}}`: "add wipe", `{"never":{"tool_names":[]}}`: "add wipe",
		`{"never":{"read_only":true}}`: "wipe", `{"never":{"tool_names":["wipe"]}}`: "add", `{"always":{"tool_names":["wipe"]}}`: "add wipe",
		`{"never":{"tool_names":["add","wipe"]},"always":{"tool_names":["wipe"]}}`: "wipe",
	} {
		session, _ := r.open(`"require_approval":`+policy, listing)
		var got []string
		for _, name := range []string{"add", "wipe"} {
			if job := session.Call("calc__"+name, "{}"); job.Run == nil {
				got = append(got, name)
				want(t, job.Item, `{"type":"mcp_approval_request","server_label":"calc","name":"`+name+`","arguments":"{}"}`)
			}
		}
		want(t, policy+strings.Join(got, " "), policy+asks)
		if session.Call("calc__wipe", "[").Run == nil {
			t.Error("the user is asked about a call that cannot be sent")
		}
	}
}

func TestOnlyAFreshApprovalRuns(t *testing.T) {
	for name, c := range map[string]struct {
		after []string
		runs  int
	}{
		"approved":       {[]string{approved}, 1},
		"twice":          {[]string{approved, approved, testkit.User("and then?")}, 1},
		"shown first":    {[]string{strings.Replace(asked, "wipe", "add", 1), approved}, 1},
		"unanswered":     {[]string{testkit.User("never mind")}, 0},
		"denied":         {[]string{denied}, 0},
		"both":           {[]string{denied, approved}, 0},
		"not a boolean":  {[]string{strings.Replace(approved, "true", `"true"`, 1)}, 0},
		"made":           {[]string{approved, `{"type":"mcp_call","approval_request_id":"mcpr_1"}`, approved}, 0},
		"made, unlinked": {[]string{approved, `{"type":"mcp_call"}`}, 0},
		"call left out":  {[]string{approved, testkit.Assistant("done"), testkit.User("thanks")}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			_, made := r.open("", append([]string{listing, asked}, c.after...)...)
			if r.wantCount(toolCall, c.runs); len(made) != c.runs {
				t.Fatalf("it made %s", made)
			}
			for _, item := range made {
				wantIn(t, item, `"approval_request_id":"mcpr_1"`, `did wipe {\"a\":1}`)
			}
		})
	}
}

func TestApprovalThatCannotBeActedOn(t *testing.T) {
	r := newRig(t)
	for says, c := range map[string]struct{ members, request string }{
		"no mcp_approval_request":  {"", listing},
		"must have the MCP server": {`"server_label":"other"`, asked},
		"must allow the tool":      {`"allowed_tools":["add"]`, asked},
	} {
		if _, err := r.try([]rawjson.Value{r.tool(c.members)}, c.request, approved); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestApprovedCallRunsOnceWhenTheRequestIsSentAgain(t *testing.T) {
	r := newRig(t)
	var requests sync.WaitGroup
	for range 4 {
		job := r.begin(`"authorization":"FIRST"`, listing, asked, approved).Opening()[0]
		requests.Go(func() {
			result, _ := job.Run(t.Context())
			wantIn(t, result.Item, "did wipe")
		})
	}
	requests.Wait()
	_, made := r.open(`"authorization":"OTHER"`, listing, asked, approved)
	wantIn(t, made[0], "already made", `"output":null`)
	r.wantCount(toolCall, 1)
}

func TestApprovedCallIsTriedAgainOnlyIfItWasNeverSent(t *testing.T) {
	for failing, says := range map[string]string{"POST": "did wipe", toolCall: "may have run"} {
		r := newRig(t)
		r.on(failing, refusing(http.StatusServiceUnavailable))
		r.open("", listing, asked, approved)
		r.on(failing, nil)
		_, made := r.open("", listing, asked, approved)
		wantIn(t, made[0], says)
		r.wantCount(toolCall, 1)
	}
}
