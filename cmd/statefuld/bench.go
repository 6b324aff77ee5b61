package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/bench"
	"github.com/statefuld/statefuld/state"
)

type benchCmd struct {
	Rollouts    []string `arg:"" optional:"" name:"rollout" help:"Your own Codex threads: .jsonl files, or a folder of them such as ~/.codex/sessions. With none, a made-up thread is played."`
	Turns       int      `default:"30" help:"Tool calls in the made-up thread."`
	OutputSize  amount   `default:"4KiB" help:"Size of each of its tool outputs."`
	ThoughtSize amount   `default:"0" help:"Size of the model's reasoning before each of its tool calls."`
	ToolsSize   amount   `default:"16737" help:"Bytes of tool definitions that it sends with every request."`
	Store       string   `default:"memory" help:"As for serve. What is written there expires in ten minutes."`
	Uplink      rate     `default:"5Mbit/s" help:"Your upload speed." more:"The upload time is worked out from it."`
	JSON        bool     `name:"json" help:"Print JSON."`
	Chart       string   `placeholder:"FILE.svg" help:"Also draw the bytes up and down so far after each request."`
}

func (c *benchCmd) Run(ctx context.Context, con console) (err error) {
	const perTurn = 256 // the call, and the JSON around its output
	if c.Turns < 1 || float64(c.Turns)*float64(c.OutputSize+c.ThoughtSize+perTurn)+float64(c.ToolsSize) > bench.MaxContext {
		return fmt.Errorf("--turns must be 1 or more, and with --output-size, --thought-size and --tools-size make at most %s", humanize.IBytes(bench.MaxContext))
	}
	c.Store = strings.TrimSpace(c.Store)
	store, err := state.Open(ctx, c.Store, state.Options{TransientRetention: 10 * time.Minute, NoMigrationSweep: true})
	if err != nil {
		return storeError(c.Store, err)
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	if err := store.Ping(ctx); err != nil { // or the turns would quietly go on from memory
		return fmt.Errorf("--store: %w", err)
	}
	report, err := c.measure(ctx, store, con)
	if err != nil {
		return err
	}
	if c.JSON {
		err = writeJSON(con.out, report)
	} else {
		_, err = io.WriteString(con.out, report.Table())
	}
	if err == nil && c.Chart != "" {
		if err := os.WriteFile(c.Chart, []byte(report.Chart()), 0o644); err != nil { //nolint:gosec // a picture to share
			return fmt.Errorf("--chart: %w", err)
		}
	}
	return err
}

func (c *benchCmd) measure(ctx context.Context, store *state.Store, con console) (*bench.Report, error) {
	files, err := findRollouts(c.Rollouts)
	if err != nil {
		return nil, err
	}
	p := newProgress(con.err)
	defer p.clear()
	var which string
	b, err := bench.New(store, func(done, total int) { p.update("%splaying request %d of %d", which, done, total) })
	if err != nil {
		return nil, err
	}
	defer b.Close(ctx)
	if len(c.Rollouts) == 0 {
		if err := b.Play(ctx, bench.Synthetic(c.Turns, int(c.OutputSize), int(c.ThoughtSize), int(c.ToolsSize))); err != nil {
			return nil, err
		}
		source := fmt.Sprintf("A Codex-shaped thread of %d tool calls with %s outputs", c.Turns, humanize.IBytes(uint64(c.OutputSize)))
		if c.ThoughtSize > 0 {
			source += fmt.Sprintf(" and %s thoughts", humanize.IBytes(uint64(c.ThoughtSize)))
		}
		return b.Report(source, false, float64(c.Uplink)), nil
	}
	var played []string
	for i, file := range files {
		which = fmt.Sprintf("file %d of %d: ", i+1, len(files))
		thread, err := readRollout(file.path)
		if err != nil && file.inFolder {
			p.clear()
			fmt.Fprintf(con.err, "statefuld: left out %s: %v\n", file.path, err)
			continue
		}
		if err == nil && len(thread.Steps) > 0 {
			played, err = append(played, file.path), b.Play(ctx, thread)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.path, err)
		}
	}
	source, err := describeRollouts(played)
	if err != nil {
		return nil, err
	}
	return b.Report(source, true, float64(c.Uplink)), nil
}

// describeRollouts returns the title of a report on the files that were played.
func describeRollouts(played []string) (string, error) {
	switch len(played) {
	case 0:
		return "", errors.New("the model has not answered yet in these rollouts, so there is nothing to measure")
	case 1:
		return fmt.Sprintf("An estimate for %q", filepath.Base(played[0])), nil
	}
	return fmt.Sprintf("An estimate for %d Codex threads", len(played)), nil
}
