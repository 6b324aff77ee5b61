package httpapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// skyAt returns the tools member that declares an MCP server, with credentials of each kind.
func skyAt(url, approval string) string {
	return fmt.Sprintf(`"tools":[{"type":"mcp","server_label":"sky","server_url":"%s/mcp?k=SECRET-query","authorization":"SECRET-token",`+
		`"headers":{"X-Key":"SECRET-header"},"require_approval":%q}]`, url, approval)
}

func forecaster() testkit.Reply {
	return onCues(cue{"SUNNY", testkit.Say("It is sunny.")}, cue{"sky__weather", chatThought("call_1", "sky__weather", `{"cityName":"Bern"}`)})
}

func TestMCPCredentialsGoOnlyToTheirServer(t *testing.T) {
	url, calls := newWeatherServer(t)
	r := newRig(t, onChat)
	r.up.Always(forecaster())
	reply := r.client().Do(http.MethodPost, "/responses", `{"model":"m","input":"go","background":true,"stream":true,`+skyAt(url, "never")+`}`)
	if turn := reply.Turn(); turn.Text() != "It is sunny." || calls.Load() != 1 {
		t.Fatalf("%d calls gave %s", calls.Load(), turn)
	}
	for where, text := range map[string][]byte{
		"the stream": reply.Body, "the store": r.kept(t, reply.Turn().ID()), "the log": []byte(r.log.String()), "the prompt": r.up.Last().Body,
	} {
		if strings.Contains(string(text), "SECRET") {
			t.Errorf("%s has the credentials: %.900q", where, text)
		}
	}
}

func TestMCPToolChoiceForcesOneCall(t *testing.T) {
	url, _ := newWeatherServer(t)
	r := newRig(t, onChat)
	model := forecaster()
	r.up.Always(func(w http.ResponseWriter, request testkit.Request) {
		if isForced := request.Body.Get("tool_choice", "function", "name").Str() == "sky__weather"; isForced == strings.Contains(string(request.Body), "SUNNY") {
			t.Errorf("want only the first step forced: %s", request.Body)
		}
		model(w, request)
	})
	const request = `{"model":"m","input":"go",%s,"tool_choice":{"type":"mcp","server_label":"sky","name":%q}}`
	r.mustDo(http.MethodPost, "/responses", fmt.Sprintf(request, skyAt(url, "never"), "weather"))
	if reply := r.client().Do(http.MethodPost, "/responses", fmt.Sprintf(request, skyAt(url, "never"), "other")); reply.Body.Get("error", "param").Str() != "tool_choice" {
		t.Errorf("a tool that the server lacks gave %s", reply.Body)
	}
}

func TestApprovedMCPCallRunsOnceThoughTheModelFails(t *testing.T) {
	url, calls := newWeatherServer(t)
	r := newRig(t, onChat)
	r.up.Always(forecaster())
	first := r.client().Do(http.MethodPost, "/responses", `{"model":"m","input":"go","stream":true,`+skyAt(url, "always")+`}`).Turn()
	items := first.Items()
	if !strings.HasPrefix(items[0].Get("id").Str(), "mcpl_") || !strings.HasPrefix(items[len(items)-1].Get("id").Str(), "mcpr_") {
		t.Errorf("the ids are not like OpenAI's: %s", items)
	}
	approval := fmt.Sprintf(`{"model":"m","stream":true,"previous_response_id":%q,%s,"input":[{"type":"mcp_approval_response","approve":true,"approval_request_id":%s}]}`,
		first.ID(), skyAt(url, "always"), items[len(items)-1].Get("id"))
	r.up.Always(testkit.Refuse(http.StatusBadRequest, "no"))
	if turn := r.client().Do(http.MethodPost, "/responses", approval).Turn(); turn.Status() != "failed" || calls.Load() != 1 {
		t.Fatalf("%d calls gave %s", calls.Load(), turn)
	}
	r.up.Always(forecaster())
	if turn := r.client().Do(http.MethodPost, "/responses", approval).Turn(); turn.Text() != "It is sunny." || calls.Load() != 1 {
		t.Errorf("%d calls gave %s", calls.Load(), turn)
	}
}

func TestFailedMCPListingFailsTheTurn(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	r := newRig(t, onChat)
	request := `{"model":"m","input":"go",` + skyAt(server.URL, "never")
	reply := r.client().Do(http.MethodPost, "/responses", request+`}`)
	if e := reply.Body.Get("error"); reply.Status != http.StatusFailedDependency || e.Get("type").Str() != "external_connector_error" || e.Get("code").Str() != "http_error" || e.Get("param").Str() != "tools" {
		t.Errorf("got %d %s", reply.Status, reply.Body)
	}
	var events []string
	for _, event := range r.client().Do(http.MethodPost, "/responses", request+`,"stream":true}`).Turn() {
		events = append(events, strings.TrimPrefix(event.Get("type").Str(), "response."))
	}
	if got := strings.Join(events, " "); got != "created in_progress output_item.added mcp_list_tools.in_progress mcp_list_tools.failed failed" {
		t.Errorf("got the events %s", got)
	}
}

func TestMCPConnectorIsDroppedBesideAServer(t *testing.T) {
	url, calls := newWeatherServer(t)
	r := newRig(t, onChat)
	r.up.Always(forecaster())
	declared := strings.Replace(skyAt(url, "never"), "[", `[{"type":"mcp","server_label":"mail","connector_id":"connector_gmail"},`, 1)
	reply := r.mustDo(http.MethodPost, "/responses", `{"model":"m","input":"go",`+declared+`}`)
	if dropped := reply.Body.Get("statefuld", "dropped"); string(dropped) != `["tools.mcp"]` || calls.Load() != 1 {
		t.Errorf("after %d calls it dropped %s", calls.Load(), dropped)
	}
}

func TestMCPCallWhoseOutputHasExpiredIsStillRead(t *testing.T) {
	r := newRig(t, onChat)
	r.up.Always(onCues())
	call := fmt.Sprintf(`{"type":"mcp_call","id":%q,"server_label":"sky","name":"weather","arguments":"{}"}`, wire.NewID(wire.Stored).Item(wire.MCPCall, 1))
	r.mustDo(http.MethodPost, "/responses", `{"model":"m","input":[`+testkit.User("go")+`,`+call+`]}`)
	wantEachOnce(t, r.up.Last(), "sky__weather", "no longer available")
}

func TestMCPOutputThatAClientLeavesOutComesFromTheSeal(t *testing.T) {
	url, calls := newWeatherServer(t)
	r := newRig(t, onChat)
	r.up.Always(forecaster())
	request := `{"model":"m","store":false,` + skyAt(url, "never") + `,"input":[` + testkit.User("go")
	var history strings.Builder
	for item := range r.mustDo(http.MethodPost, "/responses", request+`]}`).Body.Get("output").Elements() {
		history.WriteString("," + string(item.Object().Without("output").Raw()))
	}
	r.mustDo(http.MethodPost, "/responses", request+history.String()+","+testkit.User("more")+`]}`)
	if wantEachOnce(t, r.up.Last(), "SUNNY", `"tool_call_id":"call_1"`); calls.Load() != 1 {
		t.Errorf("%d calls", calls.Load())
	}
}
