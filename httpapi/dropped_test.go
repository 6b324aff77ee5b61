package httpapi

import (
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

var onChat = config{upstream: upstream.Options{API: "chat"}}

func TestTheResponseSaysWhatWasDropped(t *testing.T) {
	t.Parallel()
	const lossy, want = `"input":"go","tools":[{"type":"web_search"}]`, `{"dropped":["tools.web_search"]}`
	for name, r := range map[string]*rig{"directly": newRig(t, onChat), "over a link": newLinkRig(t, onChat).near} {
		c := r.client()
		turn := c.Must(lossy)
		for where, note := range map[string][]byte{
			"on a socket": turn.Last().Get("response", "statefuld"),
			"over HTTP":   r.post(`"model":"m",` + lossy).Body.Get("statefuld"),
			"when stored": c.Do("GET", "/v1/responses/"+turn.ID(), "").Body.Get("statefuld"),
		} {
			if string(note) != want {
				t.Errorf("%s, %s: %s", name, where, note)
			}
		}
		codex := r.client()
		codex.Header.Set("Originator", "codex_cli_rs")
		for _, quiet := range []testkit.Turn{c.Must(`"previous_response_id":%q,"input":"go"`, turn.ID()), codex.Must(lossy)} {
			if note := quiet.Last().Get("response", "statefuld"); note != nil {
				t.Errorf("%s: %s", name, note)
			}
		}
	}
}

func TestAFieldThatAnAdaptationDropsIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t, onChat)
	r.up.Then(testkit.Refuse(http.StatusBadRequest, "`logprobs` is not supported with this model"))
	turn := r.client().Must(`"input":"go","top_logprobs":2,"include":["message.output_text.logprobs"]`)
	if note := turn.Last().Get("response", "statefuld"); string(note) != `{"adapted":["drop_field"],"dropped":["include.message.output_text.logprobs","top_logprobs"]}` {
		t.Errorf("got %s", note)
	}
}

func TestAStrictSchemaFromAnUpdateIsEnforced(t *testing.T) {
	t.Parallel()
	r := newRig(t, onChat)
	r.up.Then(testkit.Refuse(http.StatusBadRequest, "response_format json_schema is not supported"))
	turn := r.client().Ask(`"input":[{"type":"configuration_update","text":{"format":{"type":"json_schema","name":"n","strict":true,"schema":{}}}},%s]`, testkit.User("go"))
	if turn.Code() != "invalid_model_output" {
		t.Errorf("the upstream got %s", r.up.Last().Body)
	}
}

func TestPrewarmGeneratesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	if reply := r.post(`"model":"m","input":"go","generate":true,"prompt_cache_options":{"prewarm":true}`); !reply.Body.Get("output").Blank() || r.up.Last().N > 0 {
		t.Errorf("got %s", reply.Body)
	}
}

func TestAMalformedToolIsRefusedByName(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	for members, want := range map[string]string{
		`"input":"go","tools":[{"type":"web_search"},{"type":"function","function":{"name":"f"}}]`: "tools[1] Chat Completions",
		`"input":"go","tools":[{"type":"custom","name":""}]`:                                       "tools[0].name Missing",
		`"input":"go","tools":[{"type":"namespace","name":"n","tools":[{"type":"function"}]}]`:     "tools[0].tools[0].name Missing",
		`"input":[{"type":"additional_tools","tools":[{"type":"function","name":7}]}]`:             "input[0].tools[0].name Missing",
	} {
		param, words, _ := strings.Cut(want, " ")
		if e := r.client().Ask("%s", members).Error(); e.Get("param").Str() != param || !strings.Contains(e.Get("message").Str(), words) {
			t.Errorf("%s: %s", members, e)
		}
	}
	r.client().Must(`"input":[{"type":"mcp_list_tools","server_label":"s","tools":[{"name":"f"}]},%s]`, testkit.User("go"))
}
