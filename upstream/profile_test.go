package upstream

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// sentUnder returns the request that an upstream gets for some fields.
func sentUnder(t *testing.T, o Options, fields, thread string, items ...string) testkit.Request {
	t.Helper()
	up := testkit.NewUpstream(t)
	r := Request{Fields: object(fields), Thread: thread}
	for _, item := range append([]string{testkit.User("hello")}, items...) {
		r.Context = append(r.Context, wire.Item{JSON: []byte(item)})
	}
	testkit.Must(t, callOnce(t, newClient(t, up.URL, o), r))
	return up.Last()
}

func onChat(profile string) Options { return Options{Profile: profile, API: "chat"} }

func TestProfileFields(t *testing.T) {
	for _, c := range []struct {
		opts               Options
		fields, name, want string
	}{
		{onChat("glm"), `{"model":"GLM-5.2"}`, "tool_stream", `true`},
		{onChat("glm"), `{"model":"glm-5.2","tool_stream":false}`, "tool_stream", `false`},
		{onChat("glm"), `{"model":"glm-4.7"}`, "thinking", `{"type":"enabled","clear_thinking":false}`},
		{onChat("glm"), `{"model":"glm-4.7","thinking":{"type":"disabled"}}`, "thinking", `{"type":"disabled","clear_thinking":false}`},
		{onChat("glm"), `{"model":"glm-4-flash"}`, "thinking", ``},
		{Options{Profile: "glm", API: "chat", DropFields: []string{"thinking"}}, `{"model":"glm-5.2"}`, "thinking", ``},
		{onChat("minimax"), `{"model":"MiniMax-M3"}`, "reasoning_split", `true`},
		{onChat("openrouter"), `{"model":"anthropic/claude"}`, "cache_control", `{"type":"ephemeral"}`},
		{onChat("openrouter"), `{"model":"openai/gpt-5"}`, "cache_control", ``},
		{onChat("azure"), `{"model":"m","max_output_tokens":99}`, "max_completion_tokens", `99`},
		{onChat("kimi"), `{"model":"m","max_output_tokens":99}`, "max_completion_tokens", `99`},
		{onChat("dashscope"), `{"model":"m","enable_thinking":false}`, "enable_thinking", `false`},
		{Options{Profile: "minimax"}, `{"model":"m","unknown":1}`, "unknown", `1`},
		{Options{Profile: "xai"}, `{"model":"m","unknown":1}`, "unknown", ``},
	} {
		if got := sentUnder(t, c.opts, c.fields, "").Body.Get(c.name); string(got) != c.want {
			t.Errorf("%s, %s: %s is %s, want %s", c.opts.Profile, c.fields, c.name, got, c.want)
		}
	}
}

func TestProfileEfforts(t *testing.T) {
	for _, c := range []struct {
		opts               Options
		model, asked, want string
	}{
		{onChat("glm"), "glm-5.3", "medium", "high"},
		{onChat("glm"), "glm-5.2", "medium", "medium"},
		{Options{Profile: "glm"}, "glm-5.3", "medium", "medium"},
		{onChat("kimi"), "kimi-k3", "xhigh", "max"},
		{onChat("gemini"), "models/gemini-3.1-pro-preview", "minimal", "low"},
		{onChat("gemini"), "gemini-2.5-flash", "xhigh", "high"},
		{onChat("gemini"), "gemini-4-pro", "xhigh", "xhigh"},
		{onChat("groq"), "openai/gpt-oss-120b", "none", "low"},
		{onChat("groq"), "qwen/qwen3.8-27b", "default", "default"},
		{onChat("mistral"), "mistral-small-latest", "medium", "high"},
		{onChat("dashscope"), "qwen3.8-max", "high", "xhigh"},
		{onChat("deepseek"), "deepseek-flash", "xhigh", "xhigh"},
		{Options{Profile: "xai"}, "grok-4.5", "none", "low"},
		{Options{Profile: "xai"}, "grok-4.3", "none", "none"},
		{Options{Profile: "xai"}, "grok-4.50", "max", "max"},
	} {
		body := sentUnder(t, c.opts, fmt.Sprintf(`{"model":%q,"reasoning":{"effort":%q}}`, c.model, c.asked), "").Body
		if got := body.Get("reasoning_effort").Or(body.Get("reasoning", "effort")).Str(); got != c.want {
			t.Errorf("%s, %s: %s was sent as %q, want %s", c.opts.Profile, c.model, c.asked, got, c.want)
		}
	}
}

func TestProfileReasoningField(t *testing.T) {
	const thought = `{"type":"reasoning","content":[{"type":"reasoning_text","text":"hm"}]}`
	for profile, want := range map[string]string{"ollama": `"reasoning":"hm"`, "sglang": `"reasoning_content":"hm"`, "kimi": `"reasoning_content":"`} {
		sent := sentUnder(t, onChat(profile), `{"model":"kimi-k3"}`, "", thought, testkit.Call("a", "f", "{}"), testkit.Output("a", "ok"))
		if !strings.Contains(string(sent.Body), want) {
			t.Errorf("%s: no %s in %s", profile, want, sent.Body)
		}
	}
}

func sentWithCacheKey(t *testing.T, o Options, cacheKey, thread string) testkit.Request {
	fields := rawjson.Object{rawjson.Text("model", "m")}
	if cacheKey != "" {
		fields = fields.With(rawjson.Text("prompt_cache_key", cacheKey))
	}
	sent := sentUnder(t, o, string(fields.Raw()), thread)
	if all, _ := json.Marshal([]any{sent.Header, sent.Body}); strings.Contains(string(all), "TENANT") {
		t.Errorf("the thread's name was sent: %s", all)
	}
	return sent
}

func TestRoutingKey(t *testing.T) {
	for _, c := range []struct {
		opts          Options
		field, header string
	}{
		{opts: onChat("openrouter"), field: "session_id"},
		{opts: Options{Profile: "openrouter"}, header: "X-Session-Id"},
		{opts: onChat("mistral"), field: "prompt_cache_key"},
		{opts: onChat("xai"), header: "X-Grok-Conv-Id"},
		{opts: Options{Profile: "xai"}, field: "prompt_cache_key"},
	} {
		t.Run(c.opts.Profile+" "+c.field+c.header, func(t *testing.T) {
			keyFor := func(cacheKey, thread string) string {
				sent := sentWithCacheKey(t, c.opts, cacheKey, thread)
				return sent.Body.Get(c.field).Str() + sent.Header.Get(c.header)
			}
			if got := keyFor("mine", "TENANT-1"); got != "mine" {
				t.Errorf("the client's key became %q", got)
			}
			if first := keyFor("", "TENANT-1"); first == "" || first != keyFor("", "TENANT-1") || first == keyFor("", "TENANT-2") {
				t.Errorf("%q does not stand for one thread", first)
			}
			if odd := "line\nbreak é"; keyFor(odd, "TENANT-1") == "" || keyFor(odd, "TENANT-1") != keyFor(odd, "TENANT-2") {
				t.Error("a key that no header can hold was not used")
			}
			if got := keyFor("", ""); got != "" {
				t.Errorf("a request with no thread got the key %q", got)
			}
			c.opts.DropFields = []string{"prompt_cache_key"}
			if got := keyFor("mine", "TENANT-1"); got != "" {
				t.Errorf("the key %q was sent although it is dropped", got)
			}
		})
	}
}
