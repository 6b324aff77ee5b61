package profile

import (
	"regexp"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
)

// All is every profile. A vendor's row needs evidence, which its comment names,
// and says nothing about a model or an API that the evidence does not cover.
var All = []Profile{native, plain, azure, bedrock, dashscope, deepseek, gemini, glm, groq, kimi, minimax, mistral, ollama, openai, openrouter, sglang, xai}

var (
	native = Profile{Name: "native", Native: true}
	plain  = Profile{Name: "plain"}
)

// Azure serves OpenAI's reasoning models, which refuse max_tokens. The hosts are
// from npm's @earendil-works/pi-ai 1.10.0, which is called pi below.
var azure = Profile{
	Name: "azure", Hosts: []string{"*.openai.azure.com", "*.cognitiveservices.azure.com", "*.ai.azure.com"}, Native: true, Searches: true,
	ChatFields: []string{"prompt_cache_key"}, TokenLimit: "max_completion_tokens",
}

// From the clients for Bedrock in Anthropic's SDKs.
var bedrock = Profile{Name: "bedrock", Hosts: []string{"bedrock-mantle.*.api.aws"}, Native: true, MessagesBearer: true}

// The efforts are from pi. It switches thinking off by another field, so we
// cannot tell whether none is refused, and leave it as it is.
var dashscope = Profile{
	Name: "dashscope", Hosts: []string{"dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"}, Native: true,
	ChatFields: []string{"enable_thinking"},
	Rules: []Rule{
		{API: Chat, Models: models(`qwen3\.8`), Efforts: efforts("none low medium xhigh")},
		{API: Chat, Models: models(`qwen4-max`), Efforts: efforts("none low high xhigh")},
	},
}

// From DeepSeek's API docs. It ignores additional_tools in silence, reads
// developer as user, refuses most custom tools, and needs reasoning back.
// It maps medium and xhigh to its own efforts, so none are listed. Its Messages API
// has no structured output. Its Responses API runs web_search (github.com/NousResearch/hermes-agent/issues/80480).
var deepseek = Profile{
	Name: "deepseek", Hosts: []string{"api.deepseek.com"}, Searches: true,
	ChatFields: []string{"thinking"}, ReasoningField: seal.ReasoningContentField,
	Rules: []Rule{{API: Messages, Adapt: []string{"reasoning_on_steps", "json_object"}}},
}

// From ai.google.dev/gemini-api/docs/openai, and from pi for single models.
// Some Gemini 4 models take xhigh, so that generation has no rule.
var gemini = Profile{
	Name: "gemini", Hosts: []string{"generativelanguage.googleapis.com"}, Native: true,
	Rules: []Rule{
		{API: Chat, Adapt: []string{"signed_calls"}},
		{Models: models(`(models/)?gemini-(3\.1-pro|3\.[78]-flash)`), Efforts: efforts("low medium high")},
		{Models: models(`(models/)?gemini-(2\.5|3)`), Efforts: efforts("none minimal low medium high")},
	},
}

// From docs.z.ai/guides/capabilities/thinking and thinking-mode, and from pi.
// Without clear_thinking:false the model forgets its earlier reasoning, and without
// tool_stream a call's arguments arrive in one lump. GLM-5.3 refuses other efforts,
// except on the Coding Plan, where it takes medium and then barely thinks
// (github.com/NousResearch/hermes-agent/issues/96838).
var glm = Profile{
	Name: "glm", Hosts: []string{"api.z.ai", "open.bigmodel.cn"}, Native: true,
	ChatFields: []string{"thinking", "tool_stream"},
	Rules: []Rule{
		{API: Chat, Models: models(`glm-(4\.7|5)`), Defaults: rawjson.Object{
			field("tool_stream", `true`), field("thinking.type", `"enabled"`), field("thinking.clear_thinking", `false`),
		}},
		{API: Chat, Models: models(`glm-5\.[34]`), Efforts: efforts("low high max")},
		{API: Messages, Models: models(`glm-5\.[34]`), Efforts: efforts("low high max")},
	},
}

// From groq-sdk 1.6.0. Groq takes reasoning back under the name by which it sent
// it, as plain sends it, so models that do not reason need never get that field.
var groq = Profile{
	Name: "groq", Hosts: []string{"api.groq.com"}, Native: true,
	Rules: []Rule{
		{API: Chat, Models: models(`(openai/)?gpt-oss`), Efforts: efforts("low medium high")},
		{API: Chat, Efforts: efforts("none low medium high default")},
	},
}

// The efforts are from docs.rs/synaps-engine/0.11.0 (catalog/kimi.rs) and pi, and the
// limit's name from github.com/lobehub/lobehub/pull/17267. A model that thinks
// refuses a step with no reasoning (github.com/continuedev/continue/pull/11806).
var kimi = Profile{
	Name: "kimi", Hosts: []string{"api.moonshot.ai", "api.moonshot.cn", "api.kimi.com"}, Native: true,
	ChatFields: []string{"thinking"}, TokenLimit: "max_completion_tokens",
	Rules: []Rule{
		{API: Chat, Models: models(`(kimi-)?(k2\.[5-7]|k3)`), Adapt: []string{"reasoning_on_steps"}},
		{API: Chat, Models: models(`(kimi-)?(k3|for-coding)`), Efforts: efforts("low high max")},
		{API: Messages, Models: models(`(kimi-)?(k3|for-coding)`), Efforts: efforts("low high max")},
		{API: Messages, Models: models(`(kimi-)?(k2\.[5-7]|k3|for-coding)`), Adapt: []string{"reasoning_on_steps"}},
	},
}

// From github.com/lidge-jun/opencodex (src/providers/registry.ts). Without
// reasoning_split the model's reasoning is part of its answer. Its docs say that
// M2 takes no images or documents on the Messages API.
var minimax = Profile{
	Name: "minimax", Hosts: []string{"api.minimax.io", "api.minimaxi.com"}, Native: true,
	ChatFields: []string{"thinking", "reasoning_split"},
	Rules: []Rule{
		{API: Chat, Defaults: rawjson.Object{field("reasoning_split", `true`)}},
		{API: Messages, Models: models(`minimax-m2`), Adapt: []string{"text_only"}},
	},
}

// From @mistralai/mistralai 2.7.0, and from pi for single models.
var mistral = Profile{
	Name: "mistral", Hosts: []string{"api.mistral.ai"}, Native: true,
	ChatRefuses: []string{"user"},
	Routing:     map[API]Routing{Chat: {Field: "prompt_cache_key"}},
	Rules: []Rule{
		{Models: models(`mistral-5-flash`), Efforts: efforts("none minimal low medium high max")},
		{Models: models(`mistral-(medium|small)`), Efforts: efforts("none high")},
		{Efforts: efforts("none minimal low medium high xhigh")},
	},
}

// From Ollama's source at fb30760 (openai/openai.go), and from its docs for the
// Messages API. It has no host of its own.
var ollama = Profile{Name: "ollama", ReasoningField: seal.ReasoningField, MessagesLacks: []Feature{Documents, ImageURLs, ToolChoice}}

// MessagesLacksByOwner adds to MessagesLacks for a server that has no host of its own, and names
// itself in the owned_by of its models. The row is from runs of llama.cpp's build 9222.
var MessagesLacksByOwner = map[string][]Feature{"llamacpp": {Documents, NoneAsChoice, NoneAsEffort}}

// From the openai-go reference: reasoning models refuse max_tokens.
var openai = Profile{
	Name: "openai", Hosts: []string{"api.openai.com", "*.api.openai.com"}, Native: true, IsOpenAI: true, Searches: true,
	TokenLimit: "max_completion_tokens",
	ChatFields: []string{
		"prompt_cache_key", "prompt_cache_retention", "prompt_cache_options.mode", "prompt_cache_options.ttl",
		"safety_identifier", "service_tier", "text.verbosity", "moderation",
	},
}

// From openrouter.ai/docs/guides/best-practices/prompt-caching and @openrouter/sdk
// 1.3.19. Anthropic's and Alibaba's models cache nothing unless they are asked to,
// and a session keeps a thread with the provider that has its cache.
var openrouter = Profile{
	Name: "openrouter", Hosts: []string{"openrouter.ai", "*.openrouter.ai"}, Native: true,
	ChatFields: []string{"prompt_cache_key", "cache_control"},
	Routing:    map[API]Routing{Chat: {Field: "session_id"}, Responses: {Header: "X-Session-Id"}},
	Rules: []Rule{
		{API: Chat, Models: models(`~?(anthropic|qwen)/`), Defaults: rawjson.Object{field("cache_control", `{"type":"ephemeral"}`)}},
	},
}

// From SGLang's source at 0037f30 (python/sglang/srt/entrypoints/openai/protocol.py).
// It has no host of its own.
var sglang = Profile{Name: "sglang", ReasoningField: seal.ReasoningContentField}

// From docs.x.ai/developers: model-capabilities/text/best-practices, and
// advanced-api-usage/prompt-caching/maximizing-cache-hits. Each server has a cache
// of its own. Requests are lowered because it refuses custom tools
// (github.com/lidge-jun/opencodex, src/providers/registry.ts).
var xai = Profile{
	Name: "xai", Hosts: []string{"api.x.ai"}, Searches: true,
	Routing: map[API]Routing{Chat: {Header: "X-Grok-Conv-Id"}, Responses: {Field: "prompt_cache_key"}},
	Rules: []Rule{
		{Models: models(`grok-4\.[5-7]`), Efforts: efforts("low medium high xhigh")},
		{Models: models(`grok-4\.3`), Efforts: efforts("none low medium high xhigh")},
	},
}

// models matches the names that start with a pattern, in either case. The pattern
// must end where a number does, so that grok-4.3 does not stand for grok-4.30.
func models(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(` + pattern + `)(\D|$|\b)`)
}

func efforts(list string) []string { return strings.Fields(list) }

func field(path, json string) rawjson.Member { return rawjson.Field(path, rawjson.Value(json)) }
