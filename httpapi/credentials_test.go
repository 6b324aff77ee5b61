package httpapi

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// kept returns what the store holds for a response. The store's own bytes are encrypted, so searching them would prove nothing.
func (r *rig) kept(t *testing.T, id string) []byte {
	t.Helper()
	tenant := team.TenantOf("", "sk-one")
	response := got(r.stored.Get(t.Context(), tenant, id))(t)
	all := slices.Concat(response.Response, response.Settings)
	for _, item := range response.Output {
		all = append(all, item.JSON...)
	}
	input, _, err := r.stored.InputPage(t.Context(), tenant, id, state.Page{})
	testkit.Must(t, err)
	for _, entry := range input {
		all = append(all, entry.JSON...)
	}
	return all
}

func TestToolCredentialsOnlyGoUpstream(t *testing.T) {
	const (
		mcp   = `{"type":"mcp","server_label":"kept","server_url":"https://SECRET:SECRET@mcp.test/?k=SECRET","authorization":"SECRET","headers":{"X-Key":"SECRET"}}` //nolint:gosec // These secrets are made up.
		tools = `"tools":[` + mcp + `,{"type":"namespace","name":"n","tools":[` + mcp + `]}]`
		items = `[{"type":"additional_tools","role":"developer",` + tools + `},{"role":"user","content":"x"}]`
	)
	r := newRig(t, config{})
	c := r.client()
	request := `{"model":"m","input":` + items + `,` + tools + `,"tool_choice":{"type":"allowed_tools","mode":"auto",` + tools + `}}`
	made := c.Do(http.MethodPost, "/responses", request).Body
	if sent := r.up.Last().Body; strings.Count(string(sent), "SECRET") != strings.Count(request, "SECRET") {
		t.Errorf("the upstream got %s", sent)
	}
	conversation := c.Do(http.MethodPost, "/conversations", `{"items":`+items+`}`).Body.Get("id").Str()
	for where, text := range map[string][]byte{
		"the response": made, "the store": r.kept(t, made.Get("id").Str()),
		"its input":        c.Do(http.MethodGet, "/responses/"+made.Get("id").Str()+"/input_items", "").Body,
		"the conversation": c.Do(http.MethodGet, "/conversations/"+conversation+"/items", "").Body,
	} {
		if bytes.Contains(text, []byte("SECRET")) || !bytes.Contains(text, []byte("kept")) {
			t.Errorf("%s has the credentials, or lacks the tool: %.500q", where, text)
		}
	}
}

const toolWithSecrets = `{"type":"mcp","server_label":"kept","authorization":"SECRET-token/1","headers":{"X-Pass":"Bearer SECRET-header"},` +
	`"server_url":"https://ann:SECRET-password@mcp.test/mcp?k=SECRET%2Fquery"}`

// waysToQuote are the answers in which an upstream repeats a tool.
func waysToQuote() map[string]testkit.Reply {
	const keptBytes = 4 << 10 // of an upstream's message
	quoted := rawjson.Quote("cannot use " + toolWithSecrets)
	item := func(format string, args ...any) testkit.Reply {
		return testkit.Stream(testkit.Events(fmt.Sprintf(format, args...), testkit.Assistant("sorry"))...)
	}
	return map[string]testkit.Reply{
		"status":      testkit.Refuse(http.StatusFailedDependency, toolWithSecrets),
		"python":      testkit.Refuse(http.StatusBadRequest, strings.ReplaceAll(toolWithSecrets, `"`, `'`)),
		"gateway":     testkit.Refuse(http.StatusBadRequest, strings.ReplaceAll(string(quoted), "/", `\/`)),
		"shortened":   testkit.Refuse(http.StatusBadRequest, fmt.Sprintf("%-*s", keptBytes-len("SECRET"), "kept")+"SECRET-token/1"),
		"error event": testkit.Stream(fmt.Sprintf(`{"type":"error","code":"SECRET-header","message":%s}`, quoted)),
		"failed":      testkit.Stream(fmt.Sprintf(`{"type":"response.failed","response":{"error":{"message":%s}}}`, quoted)),
		"call":        item(`{"type":"mcp_call","server_label":"s","name":"n","arguments":"{}","error":{"message":%s}}`, quoted),
		"listing":     item(`{"type":"mcp_list_tools","server_label":"s","tools":[],"error":%s}`, quoted),
		"search":      item(`{"type":"tool_search_output","execution":"server","tools":[%s]}`, toolWithSecrets),
	}
}

// wantNoSecrets runs a request in the background, and in the foreground, and looks wherever its answer went.
func wantNoSecrets(t *testing.T, r *rig, fields string) {
	t.Helper()
	c := r.client()
	stream := c.Do(http.MethodPost, "/responses", `{"model":"m","background":true,"stream":true,`+fields+`}`)
	stored := "/responses/" + stream.Turn().ID()
	places := map[string][]byte{
		"the stream":   stream.Body,
		"the response": c.Do(http.MethodGet, stored, "").Body,
		"the replay":   c.Do(http.MethodGet, stored+"?stream=true", "").Body,
		"the reply":    c.Do(http.MethodPost, "/responses", `{"model":"m",`+fields+`}`).Body,
	}
	places["the store"] = r.kept(t, stream.Turn().ID())
	for where, text := range places {
		if bytes.Contains(text, []byte("SECRET")) || !bytes.Contains(text, []byte("kept")) {
			t.Errorf("%s has the credentials, or lacks the rest: %.900q", where, text)
		}
	}
	if log := r.log.String(); strings.Contains(log, "SECRET") {
		t.Errorf("the log has the credentials: %s", log)
	}
}

func TestQuotedToolCredentialsAreRemoved(t *testing.T) {
	t.Parallel()
	tools := `"tools":[` + toolWithSecrets + `]`
	for how, reply := range waysToQuote() {
		for where, fields := range map[string]string{
			"tools":  `"input":"go",` + tools,
			"choice": `"input":"go","tool_choice":{"type":"allowed_tools","mode":"auto",` + tools + `}`,
			"item":   `"input":[{"type":"additional_tools","role":"developer",` + tools + `},` + testkit.User("go") + `]`,
		} {
			t.Run(how+"/"+where, func(t *testing.T) {
				t.Parallel()
				r := newRig(t, config{Options: Options{LogRefusals: true}, upstream: upstream.Options{NoAutoAdapt: true}})
				r.up.Always(reply)
				wantNoSecrets(t, r, fields)
				if sent := r.up.Last().Body; !bytes.Contains(sent, []byte(toolWithSecrets)) {
					t.Errorf("the upstream got %s", sent)
				}
			})
		}
	}
}

func TestToolCredentialsCrossALinkEachTime(t *testing.T) {
	t.Parallel()
	const tool = `{"type":"mcp","server_label":"s","server_url":"https://mcp.test/?k=SECRET"}`
	far := newRig(t, config{})
	near := serve(t, far.url+"/v1", config{upstream: upstream.Options{API: "websocket"}})
	input := []string{`{"type":"additional_tools","role":"developer","tools":[` + tool + `]}`}
	for _, text := range []string{"one", "two"} {
		input = append(input, testkit.User(text))
		near.client().Do(http.MethodPost, "/responses", `{"model":"m","input":[`+strings.Join(input, ",")+`]}`)
		if sent := far.up.Last().Body; !bytes.Contains(sent, []byte(tool)) || !bytes.Contains(sent, []byte(text)) {
			t.Errorf("the upstream got %s", sent)
		}
	}
}

func TestQuotedKeyOfAClientIsNotStored(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	r.up.Always(func(w http.ResponseWriter, call testkit.Request) {
		testkit.Refuse(http.StatusForbidden, "No access for "+call.Header.Get("Authorization"))(w, call)
	})
	id := r.client().Do(http.MethodPost, "/responses", `{"model":"m","input":"go","background":true,"stream":true}`).Turn().ID()
	if kept := r.kept(t, id); !bytes.Contains(kept, []byte("No access for Bearer [redacted]")) || bytes.Contains(kept, []byte("sk-one")) {
		t.Error("the store has the client's key, or lacks the error")
	}
}

func TestRefusedCountQuotesNoCredentials(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	r.up.Always(testkit.Refuse(http.StatusForbidden, toolWithSecrets))
	tools := `"tools":[` + toolWithSecrets + `]`
	for _, fields := range []string{`"input":"go",` + tools, `"input":[{"type":"additional_tools","role":"developer",` + tools + `}]`} {
		reply := r.client().Do(http.MethodPost, "/responses/input_tokens", `{"model":"m",`+fields+`}`)
		if said := string(reply.Body) + r.log.String(); strings.Contains(said, "SECRET") || !bytes.Contains(reply.Body, []byte("kept")) {
			t.Errorf("the reply and the log are %s", said)
		}
	}
}
