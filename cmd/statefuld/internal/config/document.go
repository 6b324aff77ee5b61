package config

// A document is a config file as it is written. A zero value stands for a key that is
// absent, since [checkShape] refuses one that is given. Where zero is valid, there is a pointer.
// The comment of each field, here and in the tables, is its description in the reference.
type document struct {
	// A model endpoint. It can have only one of `key_env`, `key_file`, `key_command` and `pass_client_key`. With none it
	// gets no key, not even the client's.
	Upstreams []upstreamTable `toml:"upstream"`
	// A model that clients can ask for.
	Models []modelTable `toml:"model"`
	// The rules for one of a team's keys.
	Keys []keyTable `toml:"key"`
	// The service that searches the web for models. The search flags outrank it.
	Search *searchTable `toml:"search"`
	// A running statefuld, such as your team's, for `statefuld codex` and `statefuld usage` to use.
	Server *serverTable `toml:"server"`
}

type serverTable struct {
	// The server's base URL.
	URL string `toml:"url" is:"required"`
	// The environment variable that holds your key for it.
	KeyEnv string `toml:"key_env"`
	// The file that holds that key. A relative path starts at the config file's folder, and `~/` at your home folder.
	KeyFile string `toml:"key_file"`
}

type searchTable struct {
	// `searxng`, `brave`, `tavily` or `exa`.
	Service string `toml:"service"`
	// The service's address, which SearXNG needs.
	URL string `toml:"url"`
	// The environment variable that holds its key. Brave and Tavily need one.
	KeyEnv string `toml:"key_env"`
	// The file that holds its key. A relative path starts at the config file's folder, and `~/` at your home folder.
	KeyFile string `toml:"key_file"`
	// The private addresses that a page or an MCP server may have, each as `HOST`, `HOST:PORT` or a CIDR range.
	// `--allow-private` adds to them.
	AllowPrivate []string `toml:"allow_private"`
}

type upstreamTable struct {
	// The name by which models and the log refer to the upstream.
	Name string `toml:"name" is:"required"`
	// The endpoint's base URL. A user and password in it are sent as Basic.
	URL string `toml:"url" is:"required"`
	// `responses`, `chat`, `messages`, or `websocket` for a link. The default is `responses`, unless `url` ends in
	// `/chat/completions` or `/messages`.
	API string `toml:"api"`
	// The profile, which says what the upstream accepts. The default is `auto`.
	Profile string `toml:"profile"`
	// The environment variable that holds its key.
	KeyEnv string `toml:"key_env"`
	// The file that holds its key, or up to 256 keys with one on each line. Blank lines, repeated keys and `#` comments
	// are skipped. A relative path starts at the config file's folder, and `~/` at your home folder.
	KeyFile string `toml:"key_file"`
	// A program and its arguments, which must print only a token, within 30 seconds. It runs without a shell, in the
	// config file's folder. Its messages are not shown, since they may hold a token.
	KeyCommand []string `toml:"key_command"`
	// How long the token of `key_command` is used, unless the provider refuses it sooner. The default is `"5m"`.
	KeyLifetime string `toml:"key_lifetime"`
	// If `true`, the upstream gets the key that each client sent. Only one upstream can have it, and none if statefuld has
	// client keys of its own.
	PassClientKey bool `toml:"pass_client_key"`
	// Headers to add to every request, such as `{ X-Title = "statefuld" }`.
	Headers map[string]string `toml:"headers"`
	// A list of request fields to send although the profile would not.
	PassFields []string `toml:"pass_fields"`
	// A list of request fields to leave out.
	DropFields []string `toml:"drop_fields"`
	// Fields to add to every request that lacks them, by the upstream's names, such as `{ max_tokens = 32000 }`.
	SetFields map[string]any `toml:"set_fields"`
	// The adaptations to apply without waiting for a refusal.
	Adapt []string `toml:"adapt"`
	// If `true`, any model that the file does not name goes here, under the name that the client gave. Only one upstream
	// can be the default.
	Default bool `toml:"default"`
}

type modelTable struct {
	// The name that clients ask for.
	Name string `toml:"name" is:"required"`
	// The `name` of an upstream.
	Upstream string `toml:"upstream" is:"required"`
	// The upstream's name for the model. The default is `name`.
	UpstreamModel string `toml:"upstream_model"`
	// A list of other names that clients may use.
	Aliases []string `toml:"aliases"`
	// A list of models to ask when this one is down or limited.
	Fallback []string `toml:"fallback"`
	// The same as for an upstream, but for this model alone.
	SetFields map[string]any `toml:"set_fields"`
	// The same as for an upstream, but for this model alone.
	Adapt []string `toml:"adapt"`
	// What `GET /models` and Codex's `/model` say about the model.
	Description prose `toml:"description"`
	// The model's window in tokens. `GET /models` lists it, and Codex compacts at 90% of it.
	ContextWindow int32 `toml:"context_window"`
	// The limit on an answer when the client gives none. `GET /models` lists it too. On Chat Completions and Responses, it
	// is lowered to the room left in `context_window`, and a request that may have been refused for it is sent again
	// without it. For a model behind a link, set it on the far side.
	MaxOutputTokens int32 `toml:"max_output_tokens"`
	// What the model reads, out of `text`, `image`, `file`, `audio` and `video`. `["text"]` applies the adaptation
	// `text_only`.
	InputModalities []string `toml:"input_modalities"`
	// The reasoning efforts that the model takes, out of `none`, `minimal`, `low`, `medium`, `high`, `xhigh`, `max` and
	// `ultra`. An effort that is not in your list becomes the nearest one that is.
	Efforts []string `toml:"efforts"`
	// `false` makes Codex send this model all MCP tools in every request. Use it for a model that does not search for
	// them.
	ToolSearch *bool `toml:"tool_search"`
	// The prices of a million tokens. `GET /models` lists them as `price_per_million_tokens`.
	Price *priceTable `toml:"price"`
}

// prose is text that may be empty, or have several lines.
type prose string

type priceTable struct {
	// The price of plain input.
	Input float64 `toml:"input" is:"required"`
	// The price of input that was read from the prompt cache. The default is `input`.
	Cached *float64 `toml:"cached"`
	// The price of input that was written to that cache. The default is `input`, or 1.25 times that if the upstream's name
	// for the model has `claude` in it or the upstream has `api = "messages"`.
	CacheWrite *float64 `toml:"cache_write"`
	// The price of output, with its reasoning.
	Output float64 `toml:"output" is:"required"`

	// The prices for all the tokens of a call whose input is long.
	LongContext *tierTable `toml:"long_context"`
}

type tierTable struct {
	// A call pays these prices if it has more tokens of input than this, cached ones included.
	Above int32 `toml:"above" is:"required"`
	// The price of plain input.
	Input float64 `toml:"input" is:"required"`
	// The default is the usual price, raised in proportion to `input`.
	Cached *float64 `toml:"cached"`
	// The default is the usual price, raised in proportion to `input`.
	CacheWrite *float64 `toml:"cache_write"`
	// The price of output.
	Output float64 `toml:"output" is:"required"`
}

type keyTable struct {
	// A name from `--api-key-file`, or `*`, which supplies whatever another table leaves out. Each key gets the budget of
	// `*` to itself.
	Name string `toml:"name" is:"required"`
	// If `true`, the key sees everyone on `/status` and `/usage`.
	Admin *bool `toml:"admin"`
	// The models that the key may use, by name or alias. `["*"]` allows all, and `[]` stops the key. Any other model gets
	// a 403 `model_not_allowed`, is left out of `/models`, and is skipped as a fallback.
	Models []string `toml:"models"`
	// How many turns may run at once on each replica, including background responses. One more gets a 429 over HTTP. On a
	// WebSocket it waits for up to 15 minutes.
	MaxConcurrentTurns int32 `toml:"max_concurrent_turns"`
	// What the key may spend in a period, in `tokens`, in `cost` or in both. `{}` spares a key the budget of `*`.
	Budget *budgetTable `toml:"budget"`
}

type budgetTable struct {
	// The most tokens, input plus output.
	Tokens int64 `toml:"tokens"`
	// The most cost, in the unit of your prices. The key may then use only models that have a price.
	Cost *float64 `toml:"cost"`
	// `day`, `week` or `month`. A budget needs it. Periods begin at midnight UTC, and a week on Monday.
	Per string `toml:"per"`
}
