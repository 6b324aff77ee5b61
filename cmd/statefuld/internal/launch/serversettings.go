package launch

import "github.com/pelletier/go-toml/v2"

// ServerSettings point Codex at a statefuld.
type ServerSettings struct {
	Model       string // the model to start with, and the one for Codex's background jobs
	ProviderID  string // Codex files threads under it
	BaseURL     string
	KeyEnv      string // the variable from which Codex takes its key
	CatalogPath string // the absolute path of the file that Catalog made
	CanSearch   bool   // the server, or the provider behind it, runs Codex's web search
}

// codexConfig is the part of Codex's config.toml that ServerSettings decide.
type codexConfig struct {
	Model       string              `toml:"model"`
	ProviderID  string              `toml:"model_provider"`
	CatalogPath string              `toml:"model_catalog_json,omitempty"`
	WebSearch   string              `toml:"web_search"`
	Providers   map[string]provider `toml:"model_providers"`
	Memories    memories            `toml:"memories"`
}

type provider struct {
	Name       string `toml:"name"`
	BaseURL    string `toml:"base_url"`
	KeyEnv     string `toml:"env_key"`
	WireAPI    string `toml:"wire_api"`
	WebSockets bool   `toml:"supports_websockets"`
}

// memories names the models that write Codex's memories. Unless told otherwise,
// Codex asks for OpenAI's, whatever the catalog holds.
type memories struct {
	ExtractModel       string `toml:"extract_model"`
	ConsolidationModel string `toml:"consolidation_model"`
}

// TOML returns the settings as a config.toml: first the top-level keys, then the tables.
func (s ServerSettings) TOML() []byte {
	text, err := toml.Marshal(codexConfig{
		Model:       s.Model,
		ProviderID:  s.ProviderID,
		CatalogPath: s.CatalogPath,
		WebSearch:   map[bool]string{true: searchOn, false: searchOff}[s.CanSearch],
		Providers: map[string]provider{
			s.ProviderID: {Name: "statefuld", BaseURL: s.BaseURL, KeyEnv: s.KeyEnv, WireAPI: "responses", WebSockets: true},
		},
		Memories: memories{ExtractModel: s.Model, ConsolidationModel: s.Model},
	})
	if err != nil {
		panic(err) // Only a type that TOML cannot hold fails, and codexConfig has none.
	}
	return text
}
