package profile

// A Preset is a provider that a user can pick by name: where it is, and how it is best called.
type Preset struct {
	Name, Label string
	URL         string
	API         API
	Profile     string // "" if the host decides
	// IsLocal marks a server that users run themselves. Its URL is only the usual one, and it seldom has a key.
	IsLocal bool
}

// Presets are the providers whose base URL is the same for everyone.
// Only llama.cpp and Ollama have been run. DashScope, Gemini, Kimi, MiniMax and OpenRouter follow other
// clients' settings, LM Studio follows bug reports, and the rest follow the vendor's docs or SDK.
// xAI is called on Responses because its Chat API cannot carry reasoning back.
var Presets = []Preset{
	{Name: "anthropic", Label: "Anthropic (Claude)", URL: "https://api.anthropic.com", API: Messages},
	{Name: dashscope.Name, Label: "DashScope (Qwen)", URL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", API: Chat},
	{Name: deepseek.Name, Label: "DeepSeek", URL: "https://api.deepseek.com", API: Responses},
	{Name: gemini.Name, Label: "Gemini", URL: "https://generativelanguage.googleapis.com/v1beta/openai", API: Chat},
	{Name: glm.Name, Label: "GLM (Z.ai)", URL: "https://api.z.ai/api/paas/v4", API: Chat},
	{Name: groq.Name, Label: "Groq", URL: "https://api.groq.com/openai/v1", API: Chat},
	{Name: kimi.Name, Label: "Kimi", URL: "https://api.moonshot.ai/v1", API: Chat},
	{Name: minimax.Name, Label: "MiniMax", URL: "https://api.minimax.io/v1", API: Chat},
	{Name: mistral.Name, Label: "Mistral", URL: "https://api.mistral.ai/v1", API: Chat},
	{Name: openai.Name, Label: "OpenAI", URL: "https://api.openai.com/v1", API: Responses},
	{Name: openrouter.Name, Label: "OpenRouter", URL: "https://openrouter.ai/api/v1", API: Chat},
	{Name: xai.Name, Label: "xAI", URL: "https://api.x.ai/v1", API: Responses},
	{Name: "llama.cpp", Label: "llama.cpp", URL: "http://127.0.0.1:8080/v1", API: Chat, IsLocal: true},
	{Name: "lmstudio", Label: "LM Studio", URL: "http://127.0.0.1:1234/v1", API: Chat, IsLocal: true},
	{Name: ollama.Name, Label: "Ollama", URL: "http://127.0.0.1:11434/v1", API: Chat, Profile: ollama.Name, IsLocal: true},
	{Name: "vllm", Label: "vLLM", URL: "http://127.0.0.1:8000/v1", API: Chat, IsLocal: true},
}
