package main

import (
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/trace"
)

// sourceFlags say where the models are. serve and codex both have them.
type sourceFlags struct {
	Config         string   `group:"Upstream" env:"STATEFULD_CONFIG" placeholder:"FILE" help:"A TOML file of upstreams and models, in place of --upstream and the flags that describe it. serve reads it again on SIGHUP. With neither, statefuld/config.toml in your config folder is read."`
	Upstream       string   `group:"Upstream" env:"STATEFULD_UPSTREAM" placeholder:"URL" help:"Base URL of the model endpoint, or \"demo\" for a scripted model." more:"A trailing slash or a pasted /responses makes no difference, and a query is kept."`
	UpstreamAPI    string   `group:"Upstream" env:"STATEFULD_UPSTREAM_API" name:"upstream-api" default:"auto" enum:"auto,responses,chat,messages,websocket" help:"The API that it speaks: responses, chat, messages, or websocket for a link to another statefuld. auto is responses, unless the URL ends in /chat/completions or /messages."`
	Profile        string   `group:"Upstream" env:"STATEFULD_PROFILE" default:"auto" help:"What it accepts: auto, native, plain, or the name of a provider, such as deepseek."`
	PassField      []string `group:"Upstream" env:"STATEFULD_PASS_FIELD" placeholder:"NAME" help:"A request field to send although the profile would not. Repeatable."`
	DropField      []string `group:"Upstream" env:"STATEFULD_DROP_FIELD" placeholder:"NAME" help:"A request field to leave out. Repeatable."`
	SetField       []string `group:"Upstream" env:"STATEFULD_SET_FIELD" sep:"none" placeholder:"NAME=JSON" help:"A field to add to every request, unless the client gave it. Repeatable." more:"Use the upstream's name for the field, or for a member of one, such as thinking.type."`
	Adapt          []string `group:"Upstream" env:"STATEFULD_ADAPT" placeholder:"NAME" help:"An adaptation to apply from the start, for every client. Repeatable."`
	NoAutoAdapt    bool     `group:"Upstream" env:"STATEFULD_NO_AUTO_ADAPT" help:"Do not rewrite a refused request and ask again."`
	UpstreamKey    *string  `group:"Upstream" env:"STATEFULD_UPSTREAM_KEY" placeholder:"KEY" help:"Key for the upstream. Without it, serve passes on the client's key, unless that is one of statefuld's own."`
	UpstreamHeader []string `group:"Upstream" env:"STATEFULD_UPSTREAM_HEADER" sep:"none" placeholder:"K:V" help:"Header for the upstream. Repeatable."`
}

// runningFlags say how long a server waits for an upstream, and what it logs. serve and codex both have them.
type runningFlags struct {
	UpstreamIdleTimeout span   `group:"Running" env:"STATEFULD_UPSTREAM_IDLE_TIMEOUT" default:"10m" help:"Silence after which the upstream call fails." more:"An upstream that sends signs of life but no output gets three times as long. Silence in the middle of a text gets at most 90 seconds, unless it follows a whole sentence, after which the model may be writing a call or thinking."`
	LogFormat           string `group:"Running" env:"STATEFULD_LOG_FORMAT" default:"text" enum:"text,json" help:"text or json." more:"With json, serve does not print the settings for Codex at the start."`
	LogLevel            level  `group:"Running" env:"STATEFULD_LOG_LEVEL" default:"info" help:"The least that is logged: debug, info, warn or error." more:"warn leaves out the lines of turns that went well."`
	LogRefusals         bool   `group:"Running" env:"STATEFULD_LOG_REFUSALS" help:"Log the message of a 400, 413, 422 or 500 too. It may quote the request."`
}

// serveCmd is the flags of serve.
type serveCmd struct {
	sourceFlags
	searchFlags

	Listen      string   `group:"Clients" env:"STATEFULD_LISTEN" default:"127.0.0.1:8787" help:"Address to serve on." more:"Unless it is loopback, it needs --api-key, --api-key-file or --allow-any-key."`
	APIKey      []string `group:"Clients" env:"STATEFULD_API_KEY" name:"api-key" sep:"none" placeholder:"KEY" help:"A key that clients may use. Repeatable."`
	APIKeyFile  *string  `group:"Clients" env:"STATEFULD_API_KEY_FILE" name:"api-key-file" placeholder:"FILE" help:"The keys of statefuld key, or lines of name:key. A change is picked up."`
	AllowAnyKey bool     `group:"Clients" env:"STATEFULD_ALLOW_ANY_KEY" help:"Let any key in, from anywhere, as its own tenant."`
	TLSCert     string   `group:"Clients" env:"STATEFULD_TLS_CERT" name:"tls-cert" placeholder:"FILE" help:"Certificate, to serve https and wss. A renewed one is picked up."`
	TLSKey      string   `group:"Clients" env:"STATEFULD_TLS_KEY" name:"tls-key" placeholder:"FILE" help:"Its private key."`

	Store              string `group:"State" env:"STATEFULD_STORE" placeholder:"STORE" help:"A file's path, memory, or redis[s][+cluster|+sentinel]://… The default is a file in your state folder." more:"That is statefuld/state.db under $XDG_STATE_HOME, or else under ~/.local/state, ~/Library/Application Support or %LocalAppData%. Only one process can use a file. memory holds up to 1 GiB, and is gone at exit. Redis is redis://[user:password@]host:port[/db]. A cluster or sentinels take several host:port with commas, and sentinels need ?master_name=NAME. Their password serves the master too, unless you add &password=. rediss turns on TLS."`
	Retention          span   `group:"State" env:"STATEFULD_RETENTION" default:"720h" help:"Life of store:true responses after their tree's last turn." more:"A turn on any branch counts."`
	TransientRetention span   `group:"State" env:"STATEFULD_TRANSIENT_RETENTION" default:"1h" help:"The same for store:false."`
	StoreFalse         string `group:"State" env:"STATEFULD_STORE_FALSE" default:"shared" enum:"shared,connection" help:"Who can continue a store:false response: any socket (shared), or only its own (connection)."`
	CacheSize          size   `group:"State" env:"STATEFULD_CACHE_SIZE" default:"256MiB" help:"Bound on the context held in memory." more:"Three quarters hold it as it is stored, and a quarter as it is sent upstream."`

	Backup      *string `group:"State" env:"STATEFULD_BACKUP" placeholder:"FILE" help:"Keep a copy of the file store here: at the start, at intervals and at exit."`
	BackupEvery span    `group:"State" env:"STATEFULD_BACKUP_EVERY" default:"1h" help:"The interval between backups."`

	MaxRequestSize size `group:"Running" env:"STATEFULD_MAX_REQUEST_SIZE" default:"128MiB" help:"Bound on one request, one rebuilt context, and one response's output." more:"A request is measured after decompression."`
	MaxInFlight    size `group:"Running" env:"STATEFULD_MAX_IN_FLIGHT" placeholder:"SIZE" help:"Bound on all the requests that are arriving, waiting or running. The default is twice the bound on one, and at least 256MiB." more:"It cannot be less than --max-request-size."`
	Keepalive      span `group:"Running" env:"STATEFULD_KEEPALIVE" default:"15s" help:"Silence after which a client gets a keepalive event."`
	DrainTimeout   span `group:"Running" env:"STATEFULD_DRAIN_TIMEOUT" default:"2m" help:"How long running turns get after SIGTERM."`
	runningFlags
	traceFlag
	// Check has no variable, because one that was left set would keep a service from serving.
	Check bool `group:"Running" help:"Read the flags and the files, say what would be served, and exit." more:"The exit status is 0 or 1. It is safe beside a running server."`

	recorder     *trace.Recorder // nil unless turns are traced
	isPrivate    bool            // It is the server that the codex command starts.
	demoURL      string          // where the scripted model listens, if it is the upstream
	windowDir    string          // set by statefuld codex, whose next run is another process
	team         team.Policy     // that of the config file in force
	search       httpapi.Search  // in force since the start
	keyVariables map[string]bool // those that it names as key_env; nil until it has been read
}
