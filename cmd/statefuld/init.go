package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mattn/go-isatty"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/setup"
	"github.com/statefuld/statefuld/httpapi"
)

type initCmd struct {
	Provider  string   `placeholder:"NAME" help:"A provider that statefuld knows, such as deepseek or ollama." more:"A wrong name lists them all."`
	Upstream  string   `placeholder:"URL" help:"Base URL of any other provider, or of that one if it is not at its usual address." more:"Chat Completions is tried first, unless the URL ends in /responses or /messages."`
	Server    string   `placeholder:"URL" help:"Base URL of your team's statefuld, in place of a provider."`
	KeyStdin  bool     `help:"Read the key from standard input."`
	Model     []string `sep:"none" placeholder:"NAME" help:"A model to add. Repeatable. The default is to ask, or with no terminal to add all of a short list." more:"A list is short if it has at most eight, and only those that answer are added."`
	Search    service  `placeholder:"SERVICE" help:"The service that searches the web for models: searxng, brave, tavily or exa. Its key is in STATEFULD_SEARCH_KEY."`
	SearchURL string   `name:"search-url" placeholder:"URL" help:"Its address, which SearXNG needs."`
	Config    string   `env:"STATEFULD_CONFIG" placeholder:"FILE" help:"The file to write, in place of your default config file."`
}

func (c *initCmd) Run(ctx context.Context, con console) error {
	if err := c.setUp(ctx, con); err != nil {
		return err
	}
	next := "statefuld codex"
	if c.Config != "" && c.Config != os.Getenv(variableOf("config")) {
		next += " --config with that file"
	}
	_, err := fmt.Fprintf(con.out, "Now run %s.\n", next)
	return err
}

func (c *initCmd) setUp(ctx context.Context, con console) (err error) {
	o := setup.Options{
		Path: strings.TrimSpace(c.Config), Form: formOn(con), Out: con.out, TrySearch: proveSearch,
		Provider: strings.TrimSpace(c.Provider), Upstream: strings.TrimSpace(c.Upstream), Server: strings.TrimSpace(c.Server),
		Search: httpapi.Search{Service: string(c.Search), URL: strings.TrimSpace(c.SearchURL), Key: strings.TrimSpace(os.Getenv(variableOf("search-key")))},
	}
	for _, model := range c.Model {
		if model = strings.TrimSpace(model); !setup.IsModelName(model) {
			return errors.New("--model must be the name of a model, on one line")
		}
		o.Models = append(o.Models, model)
	}
	switch {
	case o.Server != "" && (o.Provider+o.Upstream+o.Search.Service != "" || len(o.Models) > 0):
		return errors.New("--server cannot be combined with --provider, --upstream, --model or --search: the server has its own")
	case o.Search.Service == "" && o.Search.URL != "":
		return errors.New("--search-url needs --search SERVICE")
	case !c.KeyStdin:
	case !isatty.IsTerminal(os.Stdin.Fd()):
		if o.Key, err = config.PastedKey(os.Stdin); err != nil {
			return fmt.Errorf("--key-stdin: %w", err)
		}
	case o.Form == nil: // With a form, that asks for the key and hides it.
		return errors.New("--key-stdin would show the key as you type it; send it through a pipe")
	}
	if o.Path == "" {
		if o.Path, err = defaultConfigPath(); err != nil {
			return fmt.Errorf("%w; name a file with --config", err)
		}
	}
	return setup.Run(ctx, o)
}

// formOn returns nil unless the user can both see a question and answer it.
func formOn(con console) *setup.Form {
	if out, isFile := con.err.(*os.File); isFile && isatty.IsTerminal(out.Fd()) && isatty.IsTerminal(os.Stdin.Fd()) {
		return &setup.Form{In: os.Stdin, Out: out}
	}
	return nil
}

// proveSearch makes the one search that doctor would.
func proveSearch(ctx context.Context, s httpapi.Search) error {
	d := doctorCmd{searchFlags: searchFlags{Search: service(s.Service), SearchURL: s.URL, SearchKey: s.Key}}
	if err := d.trySearch(ctx, httpapi.Search{}); err != nil || d.searched.Answered {
		return err
	}
	return errors.New(strings.TrimSpace(d.searched.Text()))
}

// offerInit runs init for someone on a terminal who has set nothing up, if they agree.
func (c *codexCmd) offerInit(ctx context.Context, con console, typed map[string]int) error {
	form := formOn(con)
	if form == nil || typed["server"]+typed["upstream"]+typed["config"] > 0 || strings.TrimSpace(c.Config+c.Upstream) != "" {
		return nil
	}
	if _, err := defaultConfig(); err == nil {
		return nil
	}
	if yes, err := form.Confirm(ctx, "statefuld has no provider yet. Set one up now?"); err != nil || !yes {
		return err
	}
	return (&initCmd{}).setUp(ctx, console{con.err, con.err}) // Standard output is Codex's.
}
