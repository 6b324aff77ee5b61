package main

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/team"
)

// serverKeyVariable holds the key for --server. A Codex with printed settings reads it too.
const serverKeyVariable = "STATEFULD_SERVER_KEY"

// codexCmd is the flags of codex.
type codexCmd struct {
	Server      string `placeholder:"URL" help:"Base URL of a running statefuld, in place of --config or --upstream. Its key is in STATEFULD_SERVER_KEY."`
	Model       string `placeholder:"NAME" help:"The model to start with. The default is the one that you last chose in Codex." more:"Failing that, it is the one in your Codex settings if that is listed, or else the first. With --upstream, the first is taken only if it is the only one."`
	Codex       string `default:"codex" help:"The name or path of your Codex."`
	ProviderID  string `name:"provider-id" default:"statefuld" help:"The provider under which Codex files the threads. Give an earlier one's id to keep its threads." more:"Codex's built-in ids, such as openai, cannot be used."`
	PrintConfig bool   `help:"With --server, print lasting settings for the desktop app and the IDE extension, and do not run Codex."`
	sourceFlags
	searchFlags
	runningFlags
	traceFlag

	Args []string `arg:"" optional:"" name:"codex-args" help:"Arguments for Codex, after --."`

	serverPrices map[string]team.Price // from the list of models, once that has been read
}

var (
	providerIDSyntax = regexp.MustCompile(`^[\w-]+$`)
	// Codex lets no settings replace the providers that are built into it.
	builtInProviders = []string{"openai", "ollama", "lmstudio", "amazon-bedrock"}
)

// check trims the flags, and refuses those that make no sense together.
func (c *codexCmd) check(typed map[string]int) error {
	c.Model, c.ProviderID = strings.TrimSpace(c.Model), strings.TrimSpace(c.ProviderID)
	switch {
	case !providerIDSyntax.MatchString(c.ProviderID):
		return errors.New("--provider-id must be made of letters, digits, - and _")
	case slices.Contains(builtInProviders, c.ProviderID):
		return fmt.Errorf("--provider-id cannot be %s, which is built into Codex; to go on with one of its threads, run statefuld codex -- fork ID", c.ProviderID)
	case typed["model"] > 0 && c.Model == "":
		return errors.New("--model is empty; give the name of a model")
	case c.PrintConfig && typed["server"] == 0:
		return errors.New("--print-config needs --server URL: lasting settings need a server that keeps running")
	case c.PrintConfig && len(c.Args) > 0:
		return errors.New("--print-config does not run Codex, so it takes no arguments for it")
	case typed["server"] == 0:
		return nil
	case typed["search"]+typed["search-url"]+typed["search-key"]+typed["allow-private"] > 0:
		return errors.New("the server of --server runs the tools itself, so --search and the flags beside it belong to its statefuld serve")
	}
	for _, flag := range append([]string{"config", "no-auto-adapt"}, upstreamFlags...) {
		if typed[flag] > 0 {
			return fmt.Errorf("--%s cannot be combined with --server, which has its own upstreams", flag)
		}
	}
	server, err := baseurl.Parse(c.Server)
	if err != nil {
		return errors.New("--server must be an http or https URL, such as https://statefuld.example.com/v1")
	}
	c.Server = strings.TrimSuffix(server.String(), "/")
	return nil
}

// serverFlags returns the flags with which serve would be the private server.
// The variables for sizes and timeouts hold for it, and those for clients and the store do not.
func (c *codexCmd) serverFlags(typed map[string]int, log *slog.Logger) (*serveCmd, error) {
	flags := &serveCmd{isPrivate: true}
	if err := kong.ApplyDefaults(flags); err != nil {
		return nil, err
	}
	flags.Listen, flags.TLSCert, flags.TLSKey = "127.0.0.1:0", "", ""
	flags.APIKey, flags.APIKeyFile, flags.AllowAnyKey = nil, nil, false
	flags.Store, flags.searchFlags = "memory", searchFlags{}
	flags.runningFlags = c.runningFlags
	flags.traceFlag = c.traceFlag
	flags.DrainTimeout = span(100 * time.Millisecond) // Once Codex has gone, nobody waits for a turn.

	if c.Server != "" {
		key, err := serverKey(c.Server, c.Config)
		if err != nil {
			return nil, err
		}
		flags.sourceFlags = sourceFlags{Upstream: c.Server, UpstreamAPI: "websocket", UpstreamKey: &key}
		return flags, nil
	}
	flags.sourceFlags, flags.searchFlags = c.sourceFlags, c.searchFlags
	if err := flags.chooseSource(typed, log); err != nil {
		return nil, err
	}
	c.sourceFlags = flags.sourceFlags
	return flags, flags.check()
}
