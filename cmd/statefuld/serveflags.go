package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/baseurl"
)

// sourceFlags say where the models are. serve and codex both have them.
type sourceFlags struct {
	Config         string   `group:"Upstream" env:"STATEFULD_CONFIG" placeholder:"FILE" help:"A TOML file of upstreams and models, in place of --upstream and the flags that describe it. serve reads it again on SIGHUP. With neither, statefuld/config.toml in your config folder is read."`
	Upstream       string   `group:"Upstream" env:"STATEFULD_UPSTREAM" placeholder:"URL" help:"Base URL of the model endpoint, or \"demo\" for a scripted model."`
	UpstreamAPI    string   `group:"Upstream" env:"STATEFULD_UPSTREAM_API" name:"upstream-api" default:"auto" enum:"auto,responses,chat,messages,websocket" help:"The API that it speaks: responses, chat, messages, or websocket for a link to another statefuld. auto is responses, unless the URL ends in /chat/completions or /messages."`
	Profile        string   `group:"Upstream" env:"STATEFULD_PROFILE" default:"auto" help:"What it accepts: auto, native, plain, or the name of a provider, such as deepseek."`
	PassField      []string `group:"Upstream" env:"STATEFULD_PASS_FIELD" placeholder:"NAME" help:"A request field to send although the profile would not. Repeatable."`
	DropField      []string `group:"Upstream" env:"STATEFULD_DROP_FIELD" placeholder:"NAME" help:"A request field to leave out. Repeatable."`
	SetField       []string `group:"Upstream" env:"STATEFULD_SET_FIELD" sep:"none" placeholder:"NAME=JSON" help:"A field to add to every request, unless the client gave it. Repeatable."`
	Adapt          []string `group:"Upstream" env:"STATEFULD_ADAPT" placeholder:"NAME" help:"An adaptation to apply from the start, for every client. Repeatable."`
	NoAutoAdapt    bool     `group:"Upstream" env:"STATEFULD_NO_AUTO_ADAPT" help:"Do not rewrite a refused request and ask again."`
	UpstreamKey    *string  `group:"Upstream" env:"STATEFULD_UPSTREAM_KEY" placeholder:"KEY" help:"Key for the upstream. Without it, serve passes on the client's own key."`
	UpstreamHeader []string `group:"Upstream" env:"STATEFULD_UPSTREAM_HEADER" sep:"none" placeholder:"K:V" help:"Header for the upstream. Repeatable."`
}

// serveCmd is the flags of serve. docs/configuration.md lists them too.
type serveCmd struct {
	sourceFlags

	Listen      string   `group:"Clients" env:"STATEFULD_LISTEN" default:"127.0.0.1:8787" help:"Address to serve on."`
	APIKey      []string `group:"Clients" env:"STATEFULD_API_KEY" name:"api-key" sep:"none" placeholder:"KEY" help:"A key that clients may use. Repeatable."`
	APIKeyFile  *string  `group:"Clients" env:"STATEFULD_API_KEY_FILE" name:"api-key-file" placeholder:"FILE" help:"Keys as lines of name:key, read again on SIGHUP."`
	AllowAnyKey bool     `group:"Clients" env:"STATEFULD_ALLOW_ANY_KEY" help:"Let any key in, from anywhere, as its own tenant."`
	TLSCert     string   `group:"Clients" env:"STATEFULD_TLS_CERT" name:"tls-cert" placeholder:"FILE" help:"Certificate, to serve https and wss. A renewed one is picked up."`
	TLSKey      string   `group:"Clients" env:"STATEFULD_TLS_KEY" name:"tls-key" placeholder:"FILE" help:"Its private key."`

	Store              string `group:"State" env:"STATEFULD_STORE" placeholder:"STORE" help:"A file's path, memory, or redis[s][+cluster|+sentinel]://… The default is a file in your state folder."`
	Retention          span   `group:"State" env:"STATEFULD_RETENTION" default:"720h" help:"Life of store:true responses after their tree's last turn."`
	TransientRetention span   `group:"State" env:"STATEFULD_TRANSIENT_RETENTION" default:"1h" help:"The same for store:false."`
	StoreFalse         string `group:"State" env:"STATEFULD_STORE_FALSE" default:"shared" enum:"shared,connection" help:"Who can continue a store:false response: any socket (shared), or only its own (connection)."`
	CacheSize          size   `group:"State" env:"STATEFULD_CACHE_SIZE" default:"256MiB" help:"Bound on the context held in memory."`

	Backup      *string `group:"State" env:"STATEFULD_BACKUP" placeholder:"FILE" help:"Keep a copy of the file store here: at the start, at intervals and at exit."`
	BackupEvery span    `group:"State" env:"STATEFULD_BACKUP_EVERY" default:"1h" help:"The interval between backups."`

	MaxRequestSize      size   `group:"Running" env:"STATEFULD_MAX_REQUEST_SIZE" default:"128MiB" help:"Bound on one request, one rebuilt context, and one response's output."`
	MaxInFlight         size   `group:"Running" env:"STATEFULD_MAX_IN_FLIGHT" placeholder:"SIZE" help:"Bound on all the requests that are arriving, waiting or running. The default is twice the bound on one, and at least 256MiB."`
	Keepalive           span   `group:"Running" env:"STATEFULD_KEEPALIVE" default:"15s" help:"Silence after which a client gets a keepalive event."`
	UpstreamIdleTimeout span   `group:"Running" env:"STATEFULD_UPSTREAM_IDLE_TIMEOUT" default:"10m" help:"Silence after which the upstream call fails."`
	DrainTimeout        span   `group:"Running" env:"STATEFULD_DRAIN_TIMEOUT" default:"2m" help:"How long running turns get after SIGTERM."`
	LogFormat           string `group:"Running" env:"STATEFULD_LOG_FORMAT" default:"text" enum:"text,json" help:"text or json."`
	LogLevel            level  `group:"Running" env:"STATEFULD_LOG_LEVEL" default:"info" help:"The least that is logged: debug, info, warn or error."`
	LogRefusals         bool   `group:"Running" env:"STATEFULD_LOG_REFUSALS" help:"Log the message of a 400, 413, 422 or 500 too. It may quote the request."`

	isPrivate    bool            // It is the server that the codex command starts.
	team         httpapi.Team    // that of the config file in force
	keyVariables map[string]bool // those that it names as key_env; nil until it has been read
}

// check trims the flags, and refuses those that are unsafe or make no sense together.
func (c *serveCmd) check() error {
	c.Store, c.Listen = strings.TrimSpace(c.Store), strings.TrimSpace(c.Listen)
	if err := c.checkKeysAreSet(); err != nil {
		return err
	}
	hasKeys := c.hasClientKeys()
	_, _, err := net.SplitHostPort(c.Listen)
	switch {
	case err != nil:
		return errors.New("--listen must be HOST:PORT, such as 127.0.0.1:8787")
	case !hasKeys && !c.AllowAnyKey && !c.listensOnLoopback():
		return errors.New("--listen is not a loopback address, so give --api-key, --api-key-file or --allow-any-key")
	case c.AllowAnyKey && hasKeys:
		return errors.New("--allow-any-key cannot be combined with --api-key or --api-key-file")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case c.MaxInFlight != 0 && c.MaxInFlight < c.MaxRequestSize:
		return errors.New("--max-in-flight must be at least --max-request-size; raise the one, or lower the other")
	case c.Config != "":
		return nil
	}
	return c.checkUpstream()
}

// checkUpstream checks the flags that describe the upstream of --upstream.
func (c *serveCmd) checkUpstream() error {
	if c.UpstreamAPI == "auto" {
		c.UpstreamAPI = cmp.Or(baseurl.NamedAPI(c.Upstream), "responses")
	}
	switch {
	case c.AllowAnyKey && (c.UpstreamKey != nil || c.hasOtherCredentials()):
		return errors.New("--allow-any-key cannot be combined with --upstream-key, or with a key in --upstream-header or --upstream: anyone could spend it")
	case c.Upstream == "demo" && c.UpstreamAPI != "responses":
		return errors.New("--upstream demo speaks only the Responses API; leave out --upstream-api")
	}
	return c.checkFields()
}

func (c *serveCmd) hasClientKeys() bool { return len(c.APIKey) > 0 || c.APIKeyFile != nil }

// checkKeysAreSet stops an unset shell variable from quietly opening the server.
// kong reads an empty variable as none, so the environment is asked again.
func (c *serveCmd) checkKeysAreSet() error {
	given := map[string][]string{"api-key": c.APIKey, "api-key-file": values(c.APIKeyFile)}
	if c.Config == "" {
		given["upstream-key"] = values(c.UpstreamKey)
	}
	for flag, keys := range given {
		variable := variableOf(flag)
		if value, set := os.LookupEnv(variable); set && len(keys) == 0 {
			keys = []string{value}
		}
		for _, key := range keys {
			if key = strings.TrimSpace(key); key == "" || strings.ContainsAny(key, "\r\n") {
				return fmt.Errorf("--%s (%s) is set, but is empty or has several lines", flag, variable)
			}
		}
	}
	return nil
}

func values(optional *string) []string {
	if optional == nil {
		return nil
	}
	return []string{*optional}
}

func (c *serveCmd) hasOtherCredentials() bool {
	return config.URLHasSecret(c.Upstream) || slices.ContainsFunc(c.UpstreamHeader, func(header string) bool {
		name, _, _ := strings.Cut(header, ":")
		return baseurl.IsCredential(name)
	})
}

func (c *serveCmd) checkFields() error {
	for flag, fields := range map[string][]string{"pass-field": c.PassField, "drop-field": c.DropField} {
		for i := range fields {
			fields[i] = strings.TrimSpace(fields[i])
			if config.IsReserved(fields[i]) {
				return fmt.Errorf("--%s cannot be %q", flag, fields[i])
			}
		}
	}
	for _, field := range c.PassField {
		if slices.Contains(c.DropField, field) {
			return fmt.Errorf("--pass-field and --drop-field both name %q", field)
		}
	}
	return nil
}

// stateFile returns the path of a file where the system keeps a user's state.
func stateFile(name string) (string, error) {
	var dir string
	var err error
	switch {
	case filepath.IsAbs(os.Getenv("XDG_STATE_HOME")):
		dir = os.Getenv("XDG_STATE_HOME")
	case runtime.GOOS == "windows":
		dir, err = os.UserCacheDir() // %LocalAppData%
	case runtime.GOOS == "darwin":
		dir, err = os.UserConfigDir()
	default:
		dir, err = os.UserHomeDir()
		dir = filepath.Join(dir, ".local", "state")
	}
	return filepath.Join(dir, "statefuld", name), err
}
