package upstream

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
)

// messagesUpstream takes pairs of a text and the message with which to refuse a
// body that has it. It accepts any body that has the text unless.
func messagesUpstream(t *testing.T, unless string, refusals ...string) *testkit.Upstream {
	up := testkit.NewUpstream(t)
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, `{"data":[{"id":"old","max_tokens":8192,"capabilities":{"thinking":{"types":{"adaptive":{"supported":false}}}}}]}`)
			return
		}
		for i := 0; i < len(refusals); i += 2 {
			if bytes.Contains(r.Body, []byte(refusals[i])) && (unless == "" || !bytes.Contains(r.Body, []byte(unless))) {
				testkit.Refuse(http.StatusBadRequest, refusals[i+1])(w, r)
				return
			}
		}
		testkit.Say("fine")(w, r)
	})
	return up
}

var thoughtful = request(`{"model":"m","reasoning":{"effort":"xhigh"}}`, testkit.User("one"),
	fmt.Sprintf(`{"type":"reasoning","summary":[],"encrypted_content":%q}`, seal.Data{Field: seal.ThinkingField, Signature: "SIGNED"}),
	testkit.Assistant("two"), testkit.User("three"))

func TestMessagesRefusalsAreGotPast(t *testing.T) {
	const bound = "messages.1.content.0: Invalid `signature` in `thinking` block: it is bound to a different conversation"
	for name, c := range map[string]struct {
		unless     string
		refusals   []string
		calls      int
		adapted    string
		has, lacks string
	}{
		"no adaptive":      {"", []string{"adaptive", "adaptive thinking is not supported on this model"}, 2, "thinking_budget", "budget_tokens", "output_config"},
		"no effort":        {"", []string{"effort", "This model does not support the effort parameter."}, 2, "thinking_budget", "budget_tokens", "output_config"},
		"no output_config": {"", []string{"output_config", "output_config: Extra inputs are not permitted"}, 2, "thinking_budget", "budget_tokens", "adaptive"},
		"lower effort":     {"", []string{"xhigh", "This model does not support effort level 'xhigh'. Supported levels: high, low, medium."}, 2, "nearest_effort", `"high"`, "budget_tokens"},
		"no markers":       {"", []string{"cache_control", "messages.0.content.0.cache_control: Extra inputs are not permitted"}, 2, "drop_field", "SIGNED", "cache_control"},
		"foreign":          {"", []string{"SIGNED", "Invalid `signature` in `thinking` block"}, 2, "own_reasoning_only", "two", "drop_block"},
		"bound":            {"drop_block", []string{"SIGNED", bound}, 2, "own_reasoning_only", "SIGNED", "budget_tokens"},
		"beta ignored":     {"", []string{"SIGNED", bound}, 3, "own_reasoning_only", "adaptive", "drop_block"},
		"beta refused": {
			"", []string{"drop_block", "thinking.adaptive.block_binding: Extra inputs are not permitted", "SIGNED", bound},
			3, "own_reasoning_only", "adaptive", "drop_block",
		},
	} {
		t.Run(name, func(t *testing.T) {
			up := messagesUpstream(t, c.unless, c.refusals...)
			client := newClient(t, up.URL, Options{API: "messages"})
			follow(client, thoughtful).want(t, c.calls, c.adapted)
			follow(client, thoughtful).want(t, 1, c.adapted)
			if body := string(up.Last().Body); !strings.Contains(body, c.has) || strings.Contains(body, c.lacks) {
				t.Errorf("want %s and no %s in %s", c.has, c.lacks, body)
			}
			if beta := up.Last().Header.Get("Anthropic-Beta"); (beta != "") != (name == "bound") {
				t.Errorf("the beta is %q", beta)
			}
		})
	}
}

func TestMessagesKeepsItsLimit(t *testing.T) {
	up := messagesUpstream(t, "", "max_tokens", "max_tokens: 32000 > 8192, which is the maximum allowed")
	r := request(`{"model":"m","max_output_tokens":32000}`, testkit.User("go"))
	follow(newClient(t, up.URL, Options{API: "messages"}), r).wantError(t, 1, "maximum allowed")
}

func TestMessagesHeaders(t *testing.T) {
	up := messagesUpstream(t, "drop_block", "SIGNED", "The signature is bound to a different conversation")
	client := newClient(t, up.URL, Options{API: "messages", Key: "KEY", Header: http.Header{"Anthropic-Beta": {"mine"}}})
	follow(client, thoughtful).want(t, 2, "own_reasoning_only")
	h := up.Last().Header
	if h.Get("X-Api-Key") != "KEY" || h.Get("Authorization") != "" || h.Get("Anthropic-Version") != "2023-06-01" ||
		h.Get("Anthropic-Beta") != "mine,thinking-binding-controls-2026-08-01" {
		t.Errorf("headers: %v", h)
	}
}

func TestMessagesGoesByTheList(t *testing.T) {
	up := messagesUpstream(t, "")
	follow(newClient(t, up.URL, Options{API: "messages"}), request(`{"model":"old","reasoning":{"effort":"high"}}`, testkit.User("go"))).want(t, 1, "")
	if body := up.Last().Body; body.Get("max_tokens").Count() != 8192 || body.Get("thinking", "budget_tokens").Count() != 4096 {
		t.Errorf("sent %s", body)
	}
}
