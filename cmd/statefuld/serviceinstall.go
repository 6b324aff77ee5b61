package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/autostart"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/tomledit"
	"github.com/statefuld/statefuld/internal/disk"
)

// serviceInstallCmd is the flags of service install.
type serviceInstallCmd struct {
	Model      string `placeholder:"NAME" help:"The model to start with. The default is the one that you last chose in Codex."`
	Codex      string `default:"codex" help:"The name or path of your Codex." more:"The catalog takes its prompt from it."`
	ProviderID string `name:"provider-id" placeholder:"ID" help:"The provider under which Codex files the threads. The default is that of the last install, or statefuld."`
	Port       uint16 `placeholder:"PORT" help:"The port on 127.0.0.1. The default is that of the last install, or the first free one from 8790."`
	NoStart    bool   `help:"Write the files, and leave starting the service to you." more:"It prints the command to run, for a machine with no service manager."`
}

const keyOnlyInShell = "it runs without your shell's variables, so put the key in a file and name that with key_file, as statefuld init does"

// Run checks the config file as the service will read it, and only then changes anything.
func (c *serviceInstallCmd) Run(ctx context.Context, con console) error {
	in, err := userInstaller()
	if err != nil {
		return err
	}
	record, err := c.record(ctx, in.Folder)
	if err != nil {
		return err
	}
	plan := autostart.Plan{Record: record}
	r, err := c.chooseModels(ctx, &plan.Record)
	if err != nil {
		return err
	}
	plan.Catalog = launch.Catalog(r.Models, r.Prompt)
	plan.Settings = func(usual tomledit.Values) ([]tomledit.Setting, error) {
		return launch.Lasting(r, in.Folder.CatalogPath(), in.Folder.Command(record.Program, "key"), usual)
	}
	if err := in.Install(ctx, plan); err != nil {
		return err
	}
	if c.NoStart {
		fmt.Fprintf(con.out, "The service is installed. Start or restart it yourself, with:\n  statefuld service run '%s'\n", strings.ReplaceAll(string(in.Folder), "'", `'\''`))
	} else {
		fmt.Fprintf(con.out, "The service is running at %s, and %s starts it at each login.\n", record.URL(), in.Manager.Name)
	}
	fmt.Fprintf(con.out, "Codex now uses it, with the model %s, by %s. Restart the app or the IDE.\n", r.Model, plan.Codex.Path)
	if env := record.Environment; cmp.Or(env["HTTP_PROXY"], env["http_proxy"]) != "" && !strings.Contains(cmp.Or(env["NO_PROXY"], env["no_proxy"]), "127.0.0.1") {
		fmt.Fprintln(con.err, "statefuld: you have a proxy, and Codex would send it the requests for the service; add 127.0.0.1 to NO_PROXY")
	}
	return nil
}

// record decides how the service will run.
func (c *serviceInstallCmd) record(ctx context.Context, folder autostart.Folder) (r autostart.Record, err error) {
	old, _ := folder.Record() // Install reports one that is damaged.
	r.Model, r.NoStart, r.Environment = strings.TrimSpace(c.Model), c.NoStart, autostart.Environment()
	r.Codex.ProviderID = cmp.Or(strings.TrimSpace(c.ProviderID), old.Codex.ProviderID, "statefuld")
	if r.Config, err = defaultConfig(); err != nil {
		return r, errors.New("the service needs your default config file, and there is none; run statefuld init")
	}
	if r.Program, err = autostart.Program(); err != nil {
		return r, err
	}
	if r.Log, err = disk.StatePath("service.log"); err != nil {
		return r, err
	}
	r.Port, err = folder.ChoosePort(ctx, int(c.Port))
	return r, err
}

// chooseModels returns what Codex must know of the service, and puts the path of Codex's config in the record.
func (c *serviceInstallCmd) chooseModels(ctx context.Context, record *autostart.Record) (r launch.Run, err error) {
	r.ProviderID, r.BaseURL = record.Codex.ProviderID, record.URL()
	if r.Program, err = launch.Find(c.Codex); err != nil {
		return r, fmt.Errorf("%w; the catalog needs its prompt, so install it with npm install -g @openai/codex, or give its path with --codex", err)
	}
	user, err := launch.ReadUser(nil, r.ProviderID)
	if err != nil {
		return r, err
	}
	record.Codex.Path = user.ConfigPath()
	hadServerKey := os.Getenv(serverKeyVariable) != ""
	codex, flags, up, err := openAsService(*record, slog.New(slog.DiscardHandler))
	if err != nil {
		return r, err
	}
	defer up.close()
	if codex.Server != "" && hadServerKey && *flags.UpstreamKey == "" {
		return r, errors.New("the server's key is only in " + serverKeyVariable + ", which the service lacks; " + keyOnlyInShell)
	}
	if r.Models, r.Model, err = codex.chooseModels(ctx, up, user.LastingModel); err != nil {
		return r, err
	}
	r.Search = searchFor(flags, up, r)
	r.Prompt, err = launch.Prompt(ctx, r.Program)
	return r, err
}

// openAsService opens the upstreams that statefuld codex would find in the config file, were it
// started without the user's shell. It changes the environment of this process to that end.
func openAsService(record autostart.Record, log *slog.Logger) (codex *codexCmd, flags *serveCmd, up upstreams, err error) {
	if err := autostart.UseEnvironment(record.Environment, config.KeyVariablesIn(record.Config)); err != nil {
		return nil, nil, up, err
	}
	codex = &codexCmd{}
	if err := kong.ApplyDefaults(codex); err != nil {
		return nil, nil, up, err
	}
	codex.Config, codex.Model, codex.ProviderID = record.Config, record.Model, record.Codex.ProviderID
	typed := map[string]int{"config": 1}
	if err = codex.useSavedServer(typed); err == nil {
		err = codex.check(typed)
	}
	if err == nil {
		flags, err = codex.serverFlags(typed, log)
	}
	if err == nil {
		flags.windowDir, err = disk.StatePath("windows")
	}
	if err == nil {
		up, err = flags.openUpstreams(log)
	}
	if errors.Is(err, config.ErrVariableNotSet) {
		err = fmt.Errorf("%w for the service; %s", err, keyOnlyInShell)
	}
	return codex, flags, up, err
}
