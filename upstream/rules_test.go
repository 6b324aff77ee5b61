package upstream

import (
	"bytes"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// A rule is one thing that some Chat Completions provider refuses.
type rule struct {
	adaptation string
	broken     func(body rawjson.Value) bool
	wordings   []string // as different vendors put it
}

func anyMessage(body rawjson.Value, match func(m rawjson.Value) bool) bool {
	return slices.ContainsFunc(slices.Collect(body.Get("messages").Elements()), match)
}

func callIDsOf(body rawjson.Value) (ids []string) {
	for m := range body.Get("messages").Elements() {
		for call := range m.Get("tool_calls").Elements() {
			ids = append(ids, call.Get("id").Str())
		}
	}
	return ids
}

// breaksAlternation is the check in the chat templates of Mistral's models.
func breaksAlternation(body rawjson.Value) bool {
	wantUser, last := true, ""
	return anyMessage(body, func(m rawjson.Value) bool {
		role, afterTool := m.Get("role").Str(), last == "tool"
		last = role
		if role != "user" && (role != "assistant" || m.Get("tool_calls") != nil) {
			return false
		}
		wantUser = !wantUser
		return (role == "user") == wantUser || role == "user" && afterTool
	})
}

var rules = []rule{
	{"alternate_roles", breaksAlternation, []string{
		"Conversation roles must alternate user/assistant/user/assistant/...", "Unexpected role 'user' after role 'tool'",
		"This model does not support successive user or assistant messages", "Bad request.",
	}},
	{"no_blank_text", func(body rawjson.Value) bool {
		return anyMessage(body, func(m rawjson.Value) bool {
			return m.Get("content").Kind() == '"' && strings.TrimSpace(m.Get("content").Str()) == ""
		})
	}, []string{"text content blocks must contain non-whitespace text", "messages.3.content: String should have at least 1 character", "消息内容不能为空"}},
	{"reasoning_on_steps", func(body rawjson.Value) bool {
		return anyMessage(body, func(m rawjson.Value) bool { return m.Get("tool_calls") != nil && m.Get("reasoning_content").Blank() })
	}, []string{"The `reasoning_content` in the thinking mode must be passed back to the API.", "Missing `reasoning_content` field in the assistant message at index 2"}},
	{"short_call_ids", func(body rawjson.Value) bool {
		return slices.ContainsFunc(callIDsOf(body), func(id string) bool { return !regexp.MustCompile(`^[a-zA-Z0-9]{9}$`).MatchString(id) })
	}, []string{"Tool call id was call_0 but must be a-z, A-Z, 0-9, with a length of 9.", "Invalid 'messages[2].tool_calls[0].id': string too long."}},
	{"signed_calls", func(body rawjson.Value) bool {
		return anyMessage(body, func(m rawjson.Value) bool {
			return m.Get("tool_calls") != nil && m.Get("tool_calls").First().Get("extra_content") == nil
		})
	}, []string{"Function call is missing a thought_signature in functionCall parts.", "thoughtSignature is required on each call"}},
	{"token_limit_name", func(body rawjson.Value) bool { return body.Get("max_tokens") != nil },
		[]string{"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", "Unrecognized request argument supplied: max_tokens"}},
	{"nearest_effort", func(body rawjson.Value) bool { return body.Get("reasoning_effort").Str() == "xhigh" },
		[]string{"reasoning_effort: Input should be 'low', 'medium' or 'high'", "该模型始终思考，请使用 low、high 或 max", "invalid think value"}},
	{"drop_field", func(body rawjson.Value) bool { return body.Get("temperature") != nil },
		[]string{"invalid temperature: only 1 is allowed for this model", "Unsupported value: 'temperature' does not support 0.5"}},
	{"drop_field", func(body rawjson.Value) bool { return body.Get("user") != nil },
		[]string{`[{"type":"extra_forbidden","loc":["body","user"]}]`, "Unknown parameter: 'user'."}},
	{"json_object", func(body rawjson.Value) bool { return body.Get("response_format", "type").Str() == "json_schema" },
		[]string{"This response_format type is unavailable now", "Structured outputs are not supported by this model"}},
	{"text_only", func(body rawjson.Value) bool { return bytes.Contains(body, []byte(`"image_url"`)) },
		[]string{"unknown variant `image_url`, expected `text`", "this is not a multimodal model", "messages[0].content must be a string"}},
}

// enforce makes an upstream refuse what breaks a rule, in that rule's nth wording.
func enforce(up *testkit.Upstream, nth int, rules ...rule) {
	enforceAndAnswer(up, nth, testkit.Say("{}"), rules...)
}

func enforceAndAnswer(up *testkit.Upstream, nth int, answer testkit.Reply, rules ...rule) {
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		for _, rule := range rules {
			if rule.broken(r.Body) {
				testkit.Refuse(http.StatusBadRequest, rule.wordings[nth%len(rule.wordings)])(w, r)
				return
			}
		}
		answer(w, r)
	})
}

func ruleFor(adaptation string) rule {
	return rules[slices.IndexFunc(rules, func(r rule) bool { return r.adaptation == adaptation })]
}

// demandingFields breaks every rule that is about a request's fields.
const demandingFields = `{"model":"m","temperature":0.5,"user":"u","max_output_tokens":50,"reasoning":{"effort":"xhigh"},` +
	`"text":{"format":{"type":"json_schema","name":"n","schema":{"title":"SCHEMA"}}}}`

func picture(caption string) string {
	return `{"role":"user","content":[{"type":"input_text","text":"` + caption + `"},{"type":"input_image","image_url":"data:x"}]}`
}

func request(fields string, items ...string) Request {
	r := Request{Fields: object(fields), Tenant: "tenant", Thread: "thread"}
	for _, item := range items {
		r.Context = append(r.Context, wire.Item{JSON: []byte(item)})
	}
	return r
}

func asCodex(r Request) Request {
	r.Header = http.Header{"Originator": {"codex"}}
	return r
}

// An outcome is what a plan came to.
type outcome struct {
	calls   int
	adapted string
	err     error
}

// follow asks as a turn does.
func follow(c *Client, r Request) (o outcome) {
	r.Needs = codex.NeedsOf(r.Header, r.Fields)
	r.OnEnd = func(call Call) { o.calls, o.adapted = o.calls+1, strings.Join(call.Adapted, " ") }
	_, o.err = c.Ask(context.Background(), r, nil)
	return o
}

func (o outcome) want(t *testing.T, calls int, adapted string) {
	t.Helper()
	if o != (outcome{calls: calls, adapted: adapted}) {
		t.Errorf("got %+v, want %d calls and %q", o, calls, adapted)
	}
}

func (o outcome) wantError(t *testing.T, calls int, words string) {
	t.Helper()
	if o.calls != calls || o.err == nil || !strings.Contains(o.err.Error(), words) {
		t.Errorf("got %+v, want %d calls and an error with %q", o, calls, words)
	}
}
