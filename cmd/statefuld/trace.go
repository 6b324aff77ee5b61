package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/statefuld/statefuld/internal/trace"
)

// traceFlag turns tracing on. serve and codex both have it.
type traceFlag struct {
	Trace string `group:"Running" env:"STATEFULD_TRACE" placeholder:"DIR" help:"Keep each call to a provider and its reply in this folder, for statefuld trace. They hold content, but no keys."`
}

// startTrace opens the recorder, if one was asked for. Call stop once the last turn has ended.
func (c *serveCmd) startTrace(log *slog.Logger) (stop func(), err error) {
	dir := strings.TrimSpace(c.Trace)
	if dir == "" {
		return func() {}, nil
	}
	// No call carries these, but a tool's output may show them to the model.
	keys := append([]string{c.search.Key, os.Getenv(serverKeyVariable)}, secretsInURL(c.search.URL)...)
	if c.recorder, err = trace.Open(dir, keys, log); err != nil {
		return nil, fmt.Errorf("--trace: %w", err)
	}
	log.Info("the content of turns is being kept", "file", dir)
	return c.recorder.Close, nil
}

type traceCmd struct {
	Trace string `env:"STATEFULD_TRACE" placeholder:"DIR" help:"The folder that serve or codex was given."`
	Full  bool   `help:"Print the requests and the replies too."`
	Turn  string `arg:"" optional:"" name:"id" default:"last" help:"last, an x-request-id, or a response's id, whole or as the log has it."`
}

// Run prints the turn, or all the turns of a socket.
func (c *traceCmd) Run(con console) error {
	dir := strings.TrimSpace(c.Trace)
	if dir == "" {
		return errors.New("give the folder with --trace DIR or STATEFULD_TRACE; turns are kept only while statefuld serve or statefuld codex has that setting too")
	}
	return trace.Show(con.out, dir, c.Turn, c.Full)
}
