package main

import (
	"context"
	"log/slog"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/autostart"
	"github.com/statefuld/statefuld/httpapi"
)

type serviceRunCmd struct{ serviceFolder }

// Run serves until ctx ends. Not every manager keeps what a program prints, so a failure is logged too.
func (c *serviceRunCmd) Run(ctx context.Context) error {
	record, err := c.Folder.Record()
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(autostart.Log(record.Log), nil))
	if err = c.serve(ctx, record, log); err != nil {
		log.Error("the service failed", "error", err)
	}
	return err
}

// serve is the private server of statefuld codex, with an address and a key that last.
func (c *serviceRunCmd) serve(ctx context.Context, record autostart.Record, log *slog.Logger) error {
	key, err := c.Folder.Key()
	if err != nil {
		return err
	}
	_, flags, up, err := openAsService(record, log)
	if err != nil {
		return err
	}
	defer up.close()
	flags.Listen, flags.DrainTimeout = record.Address(), span(autostart.DrainTimeout)
	store, err := flags.openStore(ctx, log)
	if err != nil {
		return err
	}
	defer store.Close()
	listener, err := flags.listen(ctx, log)
	if err != nil {
		return err
	}
	defer listener.Close()
	unmark, err := c.Folder.MarkRunning(ctx)
	if err != nil {
		return err
	}
	defer unmark()
	book, err := openBook(log)
	if err != nil {
		return err
	}
	defer book.Close(ctx)
	onUsage := func(turn httpapi.TurnUsage) { book.Record(turn.Rows) }
	log.Info("serving Codex", "url", record.URL(), "version", buildVersion())
	s := runningServer{flags: flags, api: flags.newAPI(store, up.client, nil, onUsage, log), upstream: up.client, log: log}
	return s.serve(ctx, listener, onlyWithKey(key, s.api), nil)
}
