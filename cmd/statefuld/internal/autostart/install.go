package autostart

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// DrainTimeout is how long running turns get when the service stops. launchd allows 20 seconds in all.
const DrainTimeout = 10 * time.Second

// An Installer changes the service in a folder.
type Installer struct {
	Folder   Folder
	Manager  Manager
	Patience time.Duration // for the service to start or to stop
}

// A Plan is a service to install. Of its record's Codex, only Path and ProviderID are set.
type Plan struct {
	Record
	Catalog  []byte
	Settings CodexSettings
}

// Install installs or updates the service. If it fails, all is as it was before.
func (in Installer) Install(ctx context.Context, p Plan) (err error) {
	unlock, err := in.lock()
	if err != nil {
		return err
	}
	defer unlock()
	old, err := in.Folder.Record()
	isNew := errors.Is(err, ErrNotInstalled)
	if err != nil && !isNew {
		return err
	}
	defer func() {
		if err != nil && isNew {
			unlock() // Windows deletes no file that is open.
			err = errors.Join(err, os.RemoveAll(string(in.Folder)))
		}
	}()
	files, err := in.filesFor(p, old)
	if err != nil {
		return err
	}
	var changed undoList
	if p.NoStart {
		if err := changed.save(files...); err != nil {
			return errors.Join(err, changed.undo())
		}
		return nil
	}
	if err := in.Manager.run(ctx, in.Manager.probe); err != nil {
		return fmt.Errorf("cannot reach %s (%w); to run the service in some other way, add --no-start", in.Manager.Name, err)
	}
	if err = changed.save(files...); err != nil {
		return errors.Join(err, changed.undo())
	}
	if err = in.restart(ctx, p.Log); err == nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx) // Ctrl-C must not leave half an install either.
	in.stop(ctx)
	err = errors.Join(fmt.Errorf("%w; nothing was changed", err), changed.undo())
	if isNew {
		_ = in.Manager.run(ctx, in.Manager.forget) // It may never have known the service.
	} else if !old.NoStart {
		err = errors.Join(err, in.Manager.run(ctx, in.Manager.start...))
	}
	return err
}

// filesFor works out every file of an install. Codex's config comes after the
// record, so that uninstall can mend even an install that was killed.
func (in Installer) filesFor(p Plan, old Record) (files []file, err error) {
	codex, err := readFile(p.Codex.Path)
	if err != nil {
		return nil, err
	}
	if old.Codex.Path != "" {
		reverted, err := old.Codex.reverted()
		switch {
		case err != nil:
			return nil, err
		case reverted.path == codex.path || isSameFile(reverted.path, codex.path):
			codex.content = reverted.content
		default: // CODEX_HOME has changed.
			files = append(files, reverted)
		}
	}
	if err := p.Codex.apply(codex.content, p.Settings); err != nil {
		return nil, fmt.Errorf("%s: %w", codex.path, err)
	}
	key, err := in.Folder.Key() // An update keeps it, because a running Codex has it.
	if err != nil {
		key = rand.Text()
	}
	definition, err := in.Manager.define(in.Folder.Command(p.Program, "run"))
	if err != nil {
		return nil, err
	}
	record, err := json.MarshalIndent(p.Record, "", "  ")
	return append(files,
		file{in.Folder.keyPath(), []byte(key + "\n")}, file{in.Folder.CatalogPath(), p.Catalog}, file{in.Folder.recordPath(), record},
		file{in.Manager.Path, definition}, file{codex.path, p.Codex.After},
	), err
}

func (in Installer) restart(ctx context.Context, logPath string) error {
	if !in.stop(ctx) {
		return errors.New("the service is running, and " + in.Manager.Name + " cannot stop it; if you started it by hand, end it first")
	}
	logged := lastLine(logPath)
	if err := in.Manager.run(ctx, in.Manager.start...); err != nil {
		return err
	}
	if in.Folder.Await(ctx, true, in.Patience) {
		return nil
	}
	if line := lastLine(logPath); line != logged {
		return fmt.Errorf("the service did not start, and logged: %s", line)
	}
	return errors.New("the service did not start, and logged nothing; " + in.Manager.Name + " may say why")
}

// stop reports whether the service has ended. A manager fails to stop what it does not know, so its word does not count.
func (in Installer) stop(ctx context.Context) bool {
	patience := in.Patience
	for _, command := range in.Manager.stop {
		if in.Manager.run(ctx, command) != nil {
			patience = 0
		}
	}
	return in.Folder.Await(ctx, false, patience)
}

// Uninstall removes the service, and gives Codex its settings back. It reports
// whether the service has ended, which one that was started by hand has not.
func (in Installer) Uninstall(ctx context.Context) (hasEnded bool, err error) {
	record, err := in.Folder.Record()
	if err != nil {
		return false, err
	}
	unlock, err := in.lock()
	if err != nil {
		return false, err
	}
	defer unlock()
	codex, err := record.Codex.reverted()
	if err != nil {
		return false, err
	}
	if err := new(undoList).save(codex); err != nil {
		return false, err
	}
	ctx = context.WithoutCancel(ctx)
	hasEnded = in.stop(ctx)
	if err := (file{path: in.Manager.Path}).save(); err != nil {
		return hasEnded, err
	}
	_ = in.Manager.run(ctx, in.Manager.forget) // After --no-start, there may be no manager.
	unlock()
	return hasEnded, os.RemoveAll(string(in.Folder))
}

// lock keeps two commands from changing the service at once. unlock may be called twice.
func (in Installer) lock() (unlock func(), err error) {
	if err := os.MkdirAll(string(in.Folder), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(in.Folder.file("install.lock"))
	if isOurs, err := lock.TryLock(); !isOurs {
		return nil, errors.Join(errors.New("another statefuld service command is at work; try again"), err)
	}
	return func() { _ = lock.Close() }, nil
}

// The usual ports are above serve's, and below those that systems hand to outgoing connections.
const firstPort, portCount = 8790, 100

// ChoosePort returns the port that is asked for, or else the one of the last install, or else a free one.
func (f Folder) ChoosePort(ctx context.Context, asked int) (int, error) {
	old, _ := f.Record() // There may be none.
	isUsable := func(port int) bool {
		if port == old.Port && f.Running() {
			return true
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", Record{Port: port}.Address())
		return err == nil && listener.Close() == nil
	}
	switch {
	case asked != 0 && !isUsable(asked):
		return 0, fmt.Errorf("--port: cannot listen on %d; choose another", asked)
	case asked != 0:
		return asked, nil
	case old.Port != 0 && isUsable(old.Port):
		return old.Port, nil
	}
	for port := firstPort; port < firstPort+portCount; port++ {
		if isUsable(port) {
			return port, nil
		}
	}
	return 0, errors.New("none of the usual ports is free; give --port")
}
