package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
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
	backupPath, err := c.prepareBackup(log)
	if err != nil {
		return fmt.Errorf("--backup: %w", err)
	}
	store, err := c.openStore(ctx, log)
	if err != nil {
		return storeError(c.Store, err)
	}
	finishBackups := c.startBackups(ctx, store, backupPath, log)
	defer func() { err = errors.Join(err, finishBackups(), store.Close()) }()

	api := c.newAPI(store, up.client, keys, log)
	listener, err := c.listen(ctx, log)
	if err != nil {
		return err
	}
	c.announce(con, log, listener.Addr(), up)
	c.warnOfExposedKeys(log)
	c.warnOfIdleRules(log)
	return c.serve(ctx, listener, api, api, up.client, reload, log)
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
		return nil, up, errors.New("--api-key-file has no keys")
	}
	up, err = c.openUpstreams(log)
	return keys, up, err
}

func (c *serveCmd) newAPI(store *state.Store, up *upstream.Client, keys []httpapi.Key, log *slog.Logger) *httpapi.Server {
	return httpapi.New(store, up, httpapi.Options{
		Keys: keys, AllowAnyKey: c.AllowAnyKey, MaxRequestSize: int64(c.MaxRequestSize), Keepalive: time.Duration(c.Keepalive),
		Team: c.team, StoreUsage: c.Config != "",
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

// defaultStore fills in --store if it was not given.
func (c *serveCmd) defaultStore() (err error) {
	if c.Store == "" {
		c.Store, err = stateFile("state.db")
	}
	return err
}

func (c *serveCmd) openStore(ctx context.Context, log *slog.Logger) (*state.Store, error) {
	if err := c.defaultStore(); err != nil {
		return nil, err
	}
	return state.Open(ctx, c.Store, state.Options{
		Retention: time.Duration(c.Retention), TransientRetention: time.Duration(c.TransientRetention),
		SessionOnly: c.StoreFalse == "connection", CacheSize: int64(c.CacheSize - c.CacheSize/upstreamCacheShare),
		MaxConversationSize: int64(c.MaxRequestSize), Logger: log,
	})
}

// serve gives requests to handler, which is api or stands in front of it.
func (c *serveCmd) serve(ctx context.Context, listener net.Listener, handler http.Handler, api *httpapi.Server, up *upstream.Client, reload <-chan os.Signal, log *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 20 * time.Second, IdleTimeout: 5 * time.Minute, MaxHeaderBytes: 256 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	for {
		select {
		case <-reload:
			c.reloadKeys(api, log)
			c.reloadConfig(api, up, log)
			c.warnOfIdleRules(log)
		case err := <-stopped:
			c.drain(ctx, api, server, log)
			return err
		case <-ctx.Done():
			c.drain(ctx, api, server, log)
			if err := <-stopped; !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		}
	}
}

func (c *serveCmd) reloadKeys(api *httpapi.Server, log *slog.Logger) {
	if c.APIKeyFile == nil {
		return
	}
	keys, err := c.keys()
	if err != nil {
		log.Error("the keys stay as they were", "error", err)
		return
	}
	api.SetKeys(keys)
	log.Info("keys read again", "keys", len(keys))
}

// drain keeps listening while turns finish, so that /readyz can say why not to
// come, reads are served, and Codex can wait for the next process.
func (c *serveCmd) drain(ctx context.Context, api *httpapi.Server, server *http.Server, log *slog.Logger) {
	log.Info("draining", "timeout", time.Duration(c.DrainTimeout))
	ctx = context.WithoutCancel(ctx)
	turns, cancel := context.WithTimeout(ctx, time.Duration(c.DrainTimeout))
	defer cancel()
	if api.Shutdown(turns) != nil {
		log.Warn("failed the turns that were still running at --drain-timeout")
	}
	lastBytes, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if server.Shutdown(lastBytes) != nil {
		_ = server.Close() // only connections that never sent a request are left
	}
}
