package doctor

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

// messages is the mock's route for Anthropic's API. It takes thinking back only
// with the signature that it gave.
func (m *mock) messages(w http.ResponseWriter, r testkit.Request) {
	const signature = "c2lnbmVk"
	body := string(r.Body)
	if strings.Count(body, `"type":"thinking"`) != strings.Count(body, signature) {
		testkit.Refuse(http.StatusBadRequest, "Invalid `signature` in `thinking` block")(w, r)
		return
	}
	events := []string{fmt.Sprintf(`{"type":"message_start","message":{"id":"msg_1","usage":{"input_tokens":%d}}}`, len(body)/4)}
	index := 0
	block := func(start string, deltas ...string) {
		events = append(events, fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, start))
		for _, delta := range deltas {
			events = append(events, fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":%s}`, index, delta))
		}
		events = append(events, fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index))
		index++
	}
	if !m.has("hides thinking") && r.Body.Get("thinking") != nil {
		block(`{"type":"thinking","thinking":""}`, `{"type":"thinking_delta","thinking":"Hm."}`, `{"type":"signature_delta","signature":"`+signature+`"}`)
	}
	messages, stop := slices.Collect(r.Body.Get("messages").Elements()), "end_turn"
	text, calls := m.think(body, messages[len(messages)-1])
	if calls {
		stop = "tool_use"
		block(`{"type":"tool_use","id":"toolu_1","name":"get_weather","input":{}}`, `{"type":"input_json_delta","partial_json":"{}"}`)
	} else {
		block(`{"type":"text","text":""}`, fmt.Sprintf(`{"type":"text_delta","text":%s}`, rawjson.Quote(text)))
	}
	events = append(events, fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%q},"usage":{"output_tokens":5}}`, stop), `{"type":"message_stop"}`)
	testkit.Stream(events...)(w, r)
}

// withRoutes serves the three APIs under /v1, and returns the URL without it. A
// route that is nil does not exist.
func withRoutes(t *testing.T, responses, messages, chat testkit.Reply) string {
	routes := map[string]testkit.Reply{"/v1/responses": responses, "/v1/messages": messages, "/v1/chat/completions": chat}
	up := testkit.NewUpstream(t)
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		if reply := routes[r.URL.Path]; reply != nil && r.Method == http.MethodPost {
			reply(w, r)
		} else {
			http.NotFound(w, r.Request)
		}
	})
	return strings.TrimSuffix(up.URL, "/v1")
}

var refusesBearer = testkit.Refuse(http.StatusUnauthorized, "Invalid bearer token")

func TestMessagesEndpoint(t *testing.T) {
	model := &mock{}
	const lacksResponses = "nyynnnnnynyn"
	for path, want := range map[string]string{
		"": lacksResponses, "/": lacksResponses, "/v1": lacksResponses, "/v1/messages": "iyyiiiiiyiyn",
		"/v1/chat/completions": lacksResponses, // The URL names a route that is not there.
	} {
		t.Run("at "+path, func(t *testing.T) {
			t.Parallel()
			before := examined(t, withRoutes(t, nil, model.messages, nil)+path)
			if verdicts(before) != want || before.API != "messages" || !strings.HasSuffix(before.Command, " --upstream-api messages") {
				t.Fatalf("got %s:\n%s", verdicts(before), before.Text())
			}
			if len(before.Adaptations)+len(before.StillRefused) > 0 || strings.Contains(before.Text(), "Chat") {
				t.Errorf("got:\n%s", before.Text())
			}
			if after := examined(t, inFront(t, before)); verdicts(after) != "yyyyyyyyyyyy" {
				t.Errorf("behind statefuld got %s:\n%s", verdicts(after), after.Text())
			}
		})
	}
}

func TestBestAPIIsAdvised(t *testing.T) {
	model, unthinking := &mock{}, &mock{flaws: []string{"hides thinking"}}
	refusesTools := func(w http.ResponseWriter, r testkit.Request) {
		if r.Body.Get("tools") != nil {
			testkit.Refuse(http.StatusBadRequest, "no tools here")(w, r)
		} else {
			model.messages(w, r)
		}
	}
	for _, c := range []struct {
		name                      string
		responses, messages, chat testkit.Reply
		want                      string
	}{
		{"the other routes refuse a Bearer key", refusesBearer, model.messages, refusesBearer, "n--upstream-api messages"},
		{"there is a Chat route too", nil, model.messages, model.chat, "n--upstream-api messages"},
		{"only Chat shows thinking", nil, unthinking.messages, model.chat, "n--upstream-api chat"},
		{"nothing shows thinking", nil, unthinking.messages, nil, "n--upstream-api messages"},
		{"Messages fails the tool loop", nil, refusesTools, model.chat, "n--upstream-api chat"},
		{"Responses fails the tool loop", bridge(func(_, _ rawjson.Value) int { return 5 }), model.messages, model.chat, "y--upstream-api messages"},
		{"Responses works", bridge(func(_, _ rawjson.Value) int { return 0 }), model.messages, model.chat, "y--profile plain"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := examined(t, withRoutes(t, c.responses, c.messages, c.chat)+"/v1")
			if got := verdicts(r)[:1] + strings.TrimPrefix(r.Command, "statefuld serve --upstream "+r.URL+" "); got != c.want || r.Calls > MaxCalls {
				t.Errorf("got %q after %d calls, want row 1 and flags %q:\n%s", got, r.Calls, c.want, r.Text())
			}
		})
	}
}

func TestCauseWhenNoAPIAnswers(t *testing.T) {
	wrongKey, noModel := testkit.Refuse(http.StatusUnauthorized, "invalid x-api-key"), testkit.Refuse(http.StatusNotFound, "model: m")
	for _, c := range []struct {
		responses, messages, chat testkit.Reply
		want                      string
	}{
		{nil, wrongKey, nil, "refused the key"},
		{refusesBearer, nil, refusesBearer, "refused the key"},
		{testkit.Refuse(http.StatusBadRequest, "what?"), wrongKey, refusesBearer, "refused the key"},
		{refusesBearer, noModel, refusesBearer, `refused --model "m"`},
		{nil, wrongKey, noModel, `refused --model "m"`},
		{refusesBearer, testkit.Refuse(529, "Overloaded"), refusesBearer, `529 "Overloaded"`},
	} {
		_, err := Run(t.Context(), Options{URL: withRoutes(t, c.responses, c.messages, c.chat) + "/v1", Model: "m", Key: "sk-1"})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
