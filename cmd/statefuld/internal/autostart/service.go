// Package autostart keeps a statefuld running for one user, and points that user's Codex at it.
//
// All that the running service needs is in one private folder, so each system's
// manager only has to start "statefuld service run FOLDER".
package autostart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/statefuld/statefuld/internal/disk"
)

// ErrNotInstalled is the error for a folder that holds no service.
var ErrNotInstalled = errors.New("the service is not installed; statefuld service install does that")

// A Folder holds a service's record, key and catalog.
type Folder string

// UserFolder returns the folder of this user's service.
func UserFolder() (Folder, error) {
	dir, err := disk.ConfigPath("service")
	return Folder(dir), err
}

func (f Folder) file(name string) string { return filepath.Join(string(f), name) }
func (f Folder) recordPath() string      { return f.file("installed.json") }
func (f Folder) keyPath() string         { return f.file("key") }

// CatalogPath is where Codex finds its models.
func (f Folder) CatalogPath() string { return f.file("models.json") }

// Command returns the command line of "statefuld service run" or "statefuld service key".
func (f Folder) Command(program, verb string) []string {
	return []string{program, "service", verb, string(f)}
}

// A Record is what an install has decided and done.
type Record struct {
	Program     string            `json:"program"`
	Config      string            `json:"config"`
	Model       string            `json:"model"` // of --model, which may choose the file's own upstreams over its server
	Port        int               `json:"port"`
	NoStart     bool              `json:"no_start"` // The user starts it, so the manager was not called.
	Log         string            `json:"log"`
	Environment map[string]string `json:"environment"`
	Codex       CodexEdit         `json:"codex"`
}

// Address is where the service listens.
func (r Record) Address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(r.Port)) }

// URL is the service's base URL.
func (r Record) URL() string { return "http://" + r.Address() + "/v1" }

// Record reads the record of the last install.
func (f Folder) Record() (r Record, err error) {
	text, err := os.ReadFile(f.recordPath())
	if errors.Is(err, fs.ErrNotExist) {
		return r, ErrNotInstalled
	} else if err != nil {
		return r, err
	}
	if err := json.Unmarshal(text, &r); err != nil {
		return r, fmt.Errorf("%s is damaged; delete it, and install the service again: %w", f.recordPath(), err)
	}
	return r, nil
}

// Key returns the key that the service asks of its clients.
func (f Folder) Key() (string, error) {
	text, err := os.ReadFile(f.keyPath())
	key := strings.TrimSpace(string(text))
	if key == "" {
		return "", errors.Join(errors.New("the service has no key; run statefuld service install"), err)
	}
	return key, nil
}

// The service holds this lock while it has its port, and the system releases it however the service ends.
func (f Folder) runningLock() *flock.Flock { return flock.New(f.file("running.lock")) }

const pollInterval = 25 * time.Millisecond

// MarkRunning is called by the service once it has its port.
func (f Folder) MarkRunning(ctx context.Context) (unmark func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // Running takes the lock for a moment.
	defer cancel()
	lock := f.runningLock()
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return nil, fmt.Errorf("cannot lock %s; is the service running already? %w", lock.Path(), err)
	}
	return func() { _ = lock.Close() }, nil
}

// Running reports whether it is this service that has the port. An answer from the
// port would not show that, since any user of the machine can take one that is free.
func (f Folder) Running() bool {
	lock := f.runningLock()
	defer lock.Close()
	isFree, err := lock.TryRLock()
	return err == nil && !isFree
}

// Await waits until the service runs, or until it does not, and reports whether that came in time.
func (f Folder) Await(ctx context.Context, running bool, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for f.Running() != running {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pollInterval):
		}
	}
	return true
}
