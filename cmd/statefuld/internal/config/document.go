package config

// A document is a config file as it is written. A zero value stands for a key that is
// absent, since [checkShape] refuses one that is given. Where zero is valid, there is a pointer.
type document struct {
	Upstreams []upstreamTable `toml:"upstream"`
	Models    []modelTable    `toml:"model"`
	Keys      []keyTable      `toml:"key"`
	Search    *searchTable    `toml:"search"`
	Server    *serverTable    `toml:"server"`
}

type serverTable struct {
	URL     string `toml:"url" is:"required"`
	KeyEnv  string `toml:"key_env"`
	KeyFile string `toml:"key_file"`
}

type searchTable struct {
	Service      string   `toml:"service"`
	URL          string   `toml:"url"`
	KeyEnv       string   `toml:"key_env"`
	KeyFile      string   `toml:"key_file"`
	AllowPrivate []string `toml:"allow_private"`
}

type upstreamTable struct {
	Name          string            `toml:"name" is:"required"`
	URL           string            `toml:"url" is:"required"`
	API           string            `toml:"api"`
	Profile       string            `toml:"profile"`
	KeyEnv        string            `toml:"key_env"`
	KeyFile       string            `toml:"key_file"`
	KeyCommand    []string          `toml:"key_command"`
	KeyLifetime   string            `toml:"key_lifetime"`
	PassClientKey bool              `toml:"pass_client_key"`
	Headers       map[string]string `toml:"headers"`
	PassFields    []string          `toml:"pass_fields"`
	DropFields    []string          `toml:"drop_fields"`
	SetFields     map[string]any    `toml:"set_fields"`
	Adapt         []string          `toml:"adapt"`
	Default       bool              `toml:"default"`
}

type modelTable struct {
	Name            string         `toml:"name" is:"required"`
	Upstream        string         `toml:"upstream" is:"required"`
	UpstreamModel   string         `toml:"upstream_model"`
	Aliases         []string       `toml:"aliases"`
	Fallback        []string       `toml:"fallback"`
	SetFields       map[string]any `toml:"set_fields"`
	Adapt           []string       `toml:"adapt"`
	Description     prose          `toml:"description"`
	ContextWindow   int32          `toml:"context_window"`
	MaxOutputTokens int32          `toml:"max_output_tokens"`
	InputModalities []string       `toml:"input_modalities"`
	Efforts         []string       `toml:"efforts"`
	ToolSearch      *bool          `toml:"tool_search"`
	Price           *priceTable    `toml:"price"`
}

// prose is text that may be empty, or have several lines.
type prose string

type priceTable struct {
	Input      float64  `toml:"input" is:"required"`
	Cached     *float64 `toml:"cached"`
	CacheWrite *float64 `toml:"cache_write"`
	Output     float64  `toml:"output" is:"required"`

	LongContext *tierTable `toml:"long_context"`
}

type tierTable struct {
	Above      int32    `toml:"above" is:"required"`
	Input      float64  `toml:"input" is:"required"`
	Cached     *float64 `toml:"cached"`
	CacheWrite *float64 `toml:"cache_write"`
	Output     float64  `toml:"output" is:"required"`
}

type keyTable struct {
	Name               string       `toml:"name" is:"required"`
	Admin              *bool        `toml:"admin"`
	Models             []string     `toml:"models"`
	MaxConcurrentTurns int32        `toml:"max_concurrent_turns"`
	Budget             *budgetTable `toml:"budget"`
}

type budgetTable struct {
	Tokens int64    `toml:"tokens"`
	Cost   *float64 `toml:"cost"`
	Per    string   `toml:"per"`
}
