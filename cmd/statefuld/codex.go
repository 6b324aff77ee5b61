package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/alecthomas/kong"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
	"github.com/statefuld/statefuld/internal/disk"
	"github.com/statefuld/statefuld/upstream"
)

// Run runs Codex until it ends. A status other than 0 is a [launch.ExitStatus].
func (c *codexCmd) Run(ctx context.Context, con console, parsed *kong.Context) error {
	signals, stop := launch.CatchSignals()
	defer stop()
	err := c.run(ctx, con, parsed, launch.Run{Stdout: con.out, Stderr: con.err, Signals: signals})
	if _, codexEnded := errors.AsType[launch.ExitStatus](err); err != nil && !codexEnded {
		// A step that Ctrl-C has cut short is no failure to report.
		return cmp.Or(launch.Interrupted(signals), err)
	}
	return err
}

func (c *codexCmd) run(ctx context.Context, con console, parsed *kong.Context, r launch.Run) (err error) {
	typed, terminal := typedFlags(parsed), slog.New(slog.NewTextHandler(con.err, nil))
	if err := c.offerInit(ctx, con, typed); err != nil {
		return err
	}
	if err := c.useSavedServer(typed); err != nil {
		return err
	}
	if err := c.check(typed); err != nil {
		return err
	}
	r.ProviderID = c.ProviderID
	r.Program, err = launch.Find(c.Codex)
	if err != nil {
		return fmt.Errorf("%w; install it with npm install -g @openai/codex, or give its path with --codex", err)
	}
	flags, err := c.serverFlags(typed, terminal)
	if err != nil {
		(&serveCmd{sourceFlags: c.sourceFlags}).warnOfUnknownVariables(parsed, terminal) // A misspelled one may be the cause.
		return err
	}
	if c.PrintConfig {
		flags.warnOfUnknownVariables(parsed, terminal)
		return c.print(ctx, con, flags, r.Program)
	}
	user, err := launch.ReadUser(c.Args, c.ProviderID)
	if err != nil {
		return err
	}

	logFile, err := openLog()
	if err != nil {
		return fmt.Errorf("cannot open the log: %w", err)
	}
	defer logFile.Close()
	record := &runRecord{models: map[string]string{}}
	defer func() { err = record.nameLog(con.err, logFile.Name(), err) }()
	log := privateLogger(flags, logFile)
	if flags.windowDir, err = disk.StatePath("windows"); err != nil {
		return err
	}
	up, err := flags.openUpstreams(log)
	flags.warnOfUnknownVariables(parsed, terminal)
	if err != nil {
		return err
	}
	defer up.close()
	if err := c.fillCatalog(ctx, up, user, &r); err != nil {
		return err
	}
	if c.Server != "" {
		flags.team.Prices = c.serverPrices
	}
	r.Search = searchFor(flags, up, r)
	stopTrace, err := flags.startTrace(log)
	if err != nil {
		return err
	}
	defer stopTrace()
	stopServer, err := servePrivately(ctx, flags, up.client, &r, record, log)
	if err != nil {
		return err
	}
	defer func() {
		stopServer()
		record.tell(con.err, parsed, user, r.Secrets)
	}()
	r.Secrets = c.secrets(flags, up.routes)
	return user.Launch(r)
}

// searchFor says who would search the web for the model that a run starts with.
func searchFor(flags *serveCmd, up upstreams, r launch.Run) launch.Search {
	switch searcher := up.client.SearcherOf(r.Model); {
	case flags.search.Service != "" && searcher != upstream.FarSideSearches:
		return launch.OwnSearch
	case searcher == upstream.ProviderSearches || launch.CanSearch(r.Models, r.Model):
		return launch.OfferedSearch
	}
	return launch.NoSearch
}

// fillCatalog puts the models and Codex's own prompt in r.
func (c *codexCmd) fillCatalog(ctx context.Context, up upstreams, user *launch.User, r *launch.Run) error {
	dir, err := disk.StatePath("prompts")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var asking sync.WaitGroup // Codex is asked while the provider is, since either may take a while.
	var promptErr error
	asking.Go(func() { r.Prompt, promptErr = launch.KeptPrompt(ctx, r.Program, dir) })
	if r.Models, r.Model, err = c.chooseModels(ctx, up, user.PreferredModel); err != nil {
		cancel()
	}
	asking.Wait()
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if promptErr != nil {
		// A Codex that is newer than we know may hide its prompt. It can still run, on its own guesses about the model.
		fmt.Fprintf(r.Stderr, "statefuld: Codex will run without a catalog, so /model will not show your models: %v\n", promptErr)
	}
	return nil
}

// print serves --print-config. The settings are for another Codex, so this user's choices play no part.
func (c *codexCmd) print(ctx context.Context, con console, flags *serveCmd, program string) error {
	up, err := flags.openUpstreams(slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer up.close()
	models, model, err := c.chooseModels(ctx, up, func([]launch.Model) string { return "" })
	if err != nil {
		return err
	}
	return printConfig(ctx, con.out, program, c.Server, c.ProviderID, model, models)
}
