package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// Run serves until ctx ends, and then drains.
func (c *serveCmd) Run(ctx context.Context, con console, parsed *kong.Context) (err error) {
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	defer signal.Stop(reload)
	log := c.logger(con)
	keys, up, err := c.prepare(typedFlags(parsed), log)
	c.warnOfUnknownVariables(parsed, log) // A misspelled one may be the cause of err.
	if err != nil {
		return err
	}
	defer up.close()
	if c.Store, err = storeOrDefault(c.Store); err != nil {
		return storeError(c.Store, err)
	}
	backupPath, err := c.prepareBackup(ctx, log)
	if err != nil {
		return fmt.Errorf("--backup: %w", err)
	}
	if c.Check {
		return c.dryRun(con, keys, up, backupPath, log)
	}
	store, err := c.openStore(ctx, log)
	if err != nil {
		return storeError(c.Store, err)
	}
	finishBackups := c.startBackups(ctx, store, backupPath, log)
	defer func() { err = errors.Join(err, finishBackups(), store.Close()) }()

	stopTrace, err := c.startTrace(log)
	if err != nil {
		return err
	}
	defer stopTrace()
	api := c.newAPI(store, up.client, keys, nil, log)
	listener, err := c.listen(ctx, log)
	if err != nil {
		return err
	}
	c.announce(con, log, listener.Addr(), up)
	c.warnAboutKeys(log)
	c.warnOfIdleRules(keys, log)
	s := runningServer{flags: c, api: api, keys: keys, upstream: up.client, log: log}
	return s.serve(ctx, listener, api, reload)
}

// prepare checks the settings, and reads the keys and the upstreams that they name.
func (c *serveCmd) prepare(typed map[string]int, log *slog.Logger) (keys []httpapi.Key, up upstreams, err error) {
	if err := c.chooseSource(typed, log); err != nil {
		return nil, up, err
	}
	if err := c.check(); err != nil {
		return nil, up, err
	}
	if keys, err = c.keys(); err != nil {
		return nil, up, err
	} else if c.APIKeyFile != nil && len(keys) == 0 {
		return nil, up, errors.New("--api-key-file has no keys; run statefuld key add NAME")
	}
	up, err = c.openUpstreams(log)
	return keys, up, err
}

func (c *serveCmd) newAPI(store *state.Store, up *upstream.Client, keys []httpapi.Key, onUsage func(httpapi.TurnUsage), log *slog.Logger) *httpapi.Server {
	return httpapi.New(store, up, httpapi.Options{
		Keys: keys, AllowAnyKey: c.AllowAnyKey, MaxRequestSize: int64(c.MaxRequestSize), Keepalive: time.Duration(c.Keepalive),
		Team: c.team, StoreUsage: true, OnUsage: onUsage, Search: c.search, Recorder: c.recorder, DemoModel: c.demoModel(),
		MaxInFlight: int64(c.MaxInFlight), Logger: log, LogRefusals: c.LogRefusals, Version: buildVersion(), Advise: c.adviser(),
	})
}

func (c *serveCmd) logger(con console) *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.Level(c.LogLevel)}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(con.err, options))
	}
	return slog.New(slog.NewTextHandler(con.err, options))
}

func (c *serveCmd) openStore(ctx context.Context, log *slog.Logger) (*state.Store, error) {
	return state.Open(ctx, c.Store, state.Options{
		Retention: time.Duration(c.Retention), TransientRetention: time.Duration(c.TransientRetention),
		SessionOnly: c.StoreFalse == "connection", CacheSize: int64(c.CacheSize - c.CacheSize/upstreamCacheShare),
		MaxConversationSize: int64(c.MaxRequestSize), Logger: log,
	})
}
