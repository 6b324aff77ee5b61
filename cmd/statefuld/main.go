// Command statefuld makes a stateless model endpoint behave like OpenAI's
// stateful Responses API.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
)

// cli is all the commands. docs/reference/flags.md is written from their tags. A flag's
// tag "more" has details for that page, which would make --help too long.
type cli struct {
	Init         initCmd       `cmd:"" help:"Set up a provider or a team's server, once."`
	Serve        serveCmd      `cmd:"" help:"Serve the stateful Responses API in front of an upstream."`
	Codex        codexCmd      `cmd:"" help:"Run your own Codex on your own models."`
	Service      serviceCmd    `cmd:"" help:"Keep a statefuld running for you, for Codex's desktop app and IDE extension."`
	Usage        usageCmd      `cmd:"" help:"Show tokens, cache hits and cost by day and model."`
	Bench        benchCmd      `cmd:"" help:"Measure the upload that statefuld would save you."`
	Key          keyCmd        `cmd:"" help:"Add, list or revoke the keys of a team's server."`
	Tenant       tenantCmd     `cmd:"" help:"Move one tenant's stored data to another, or delete it."`
	Doctor       doctorCmd     `cmd:"" help:"Find out what an endpoint really does, and why its answers are empty."`
	Trace        traceCmd      `cmd:"" help:"Show what a turn sent to the model, why it failed, and what it cost."`
	Completion   completionCmd `cmd:"" help:"Print the script that makes the Tab key complete commands and flags."`
	Help         helpCmd       `cmd:"" help:"Explain a command."`
	PrintVersion versionCmd    `cmd:"" name:"version" help:"Print the version."`

	Version kong.VersionFlag `help:"Print the version."`
}

// console is where a command writes: its result to out, and logs and progress to err.
type console struct{ out, err io.Writer }

func main() {
	paceCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	err := run(ctx, os.Args[1:], console{os.Stdout, os.Stderr})
	if status, ok := errors.AsType[launch.ExitStatus](err); ok {
		os.Exit(int(status)) // Codex has said why.
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "statefuld:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, c console) error {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	var flags cli
	parser := newParser(&flags, c)
	if args[0] == completeArgument {
		return printCompletions(parser) // Nothing is parsed, so a bad variable cannot spoil the user's prompt.
	}
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see --help)", withoutStrayValue(err))
	}
	log := slog.New(slog.NewTextHandler(c.err, nil))
	if command.Selected().Name == "serve" {
		log = flags.Serve.logger(c)
	}
	if err := checkValues(command, log); err != nil {
		return err
	}
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run(c)
}

func newParser(into *cli, c console) *kong.Kong {
	return kong.Must(into, kong.Name("statefuld"), kong.Writers(c.out, c.err),
		kong.Description("Makes a stateless model endpoint behave like OpenAI's stateful Responses API."),
		kong.Vars{"version": "statefuld " + buildVersion()})
}

// withoutStrayValue keeps a key that lost its flag out of the message.
func withoutStrayValue(err error) error {
	if strings.HasPrefix(err.Error(), "unexpected argument") && !strings.Contains(err.Error(), "did you mean") {
		return errors.New("unexpected argument: it is no command and follows no flag; quote a value that has spaces")
	}
	return err
}
