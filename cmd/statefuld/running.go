package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/upstream"
)

// A runningServer is statefuld once it has started. It reloads on a signal, and drains at the end.
type runningServer struct {
	flags    *serveCmd
	api      *httpapi.Server
	keys     []httpapi.Key // as they were at the start
	upstream *upstream.Client
	log      *slog.Logger
}

// serve gives requests to handler, which is s.api or stands in front of it, until ctx ends.
func (s runningServer) serve(ctx context.Context, listener net.Listener, handler http.Handler, reload <-chan os.Signal) error {
	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: 20 * time.Second, IdleTimeout: 5 * time.Minute, MaxHeaderBytes: 256 << 10,
		ErrorLog: slog.NewLogLogger(report.Logger(s.log).Handler(), slog.LevelWarn),
	}
	stopped := make(chan error, 1)
	go func() { stopped <- web.Serve(listener) }()
	keys := keyWatch{flags: s.flags, setKeys: s.api.SetKeys, log: s.log, inForce: s.keys, last: keyReading{keys: s.keys}}
	var polls <-chan time.Time
	if s.flags.APIKeyFile != nil {
		polls = time.Tick(keyPollInterval)
	}
	for {
		select {
		case <-polls:
			keys.poll()
		case <-reload:
			keys.reload()
			s.reloadSettings()
			s.flags.warnOfIdleRules(keys.inForce, s.log)
		case err := <-stopped:
			s.drain(ctx, web)
			return err
		case <-ctx.Done():
			s.drain(ctx, web)
			if err := <-stopped; !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		}
	}
}

// reloadConfig puts the config file in force again, or logs why it cannot.
func (s runningServer) reloadSettings() {
	if s.flags.Config == "" {
		return
	}
	file, err := s.flags.loadSettings(s.log)
	if err == nil {
		err = s.upstream.Reload(file.Routes)
	}
	if err != nil {
		s.log.Error("the config stays as it was", "error", err)
		return
	}
	s.api.SetTeam(file.Team)
	s.flags.team = file.Team
	s.flags.warnOfChangedSearch(file.Search, s.log)
	logRoutes(s.log, file.Routes)
	s.log.Info("config read again", "config", s.flags.Config)
}

// drain keeps listening while turns finish, so that /readyz can say why not to
// come, reads are served, and Codex can wait for the next process.
func (s runningServer) drain(ctx context.Context, web *http.Server) {
	timeout := time.Duration(s.flags.DrainTimeout)
	s.log.Info("draining", "timeout", timeout)
	ctx = context.WithoutCancel(ctx)
	turns, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if s.api.Shutdown(turns) != nil {
		s.log.Warn("failed the turns that were still running at --drain-timeout")
	}
	lastBytes, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if web.Shutdown(lastBytes) != nil {
		_ = web.Close() // The connections that are left have never sent a request.
	}
}
