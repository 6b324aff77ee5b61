package main

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/state"
)

// dryRun is the end of serve --check. All that a start only reads has been read by now. In place
// of opening the store, the trace and the port, it looks at them, and says what would be served.
func (c *serveCmd) dryRun(con console, keys []httpapi.Key, up upstreams, backupPath string, log *slog.Logger) error {
	if err := checkStoreCanOpen(c.Store); err != nil {
		return storeError(c.Store, err)
	}
	if dir := strings.TrimSpace(c.Trace); dir != "" {
		if err := checkCanWriteIn(dir); err != nil {
			return fmt.Errorf("--trace: %w", err)
		}
	}
	certificate, err := c.certificate(log)
	if err != nil {
		return err
	}
	c.warnAboutKeys(log)
	c.warnOfIdleRules(keys, log)

	row := func(label, format string, args ...any) {
		fmt.Fprintf(con.out, "%-12s %s\n", label, fmt.Sprintf(format, args...))
	}
	scheme := "http"
	if certificate != nil {
		scheme = "https"
	}
	row("Address", "%s://%s/v1", scheme, c.Listen)
	if certificate != nil {
		leaf := certificate.current.Load().Leaf
		row("Certificate", "for %s, until %s", strings.Join(namesIn(leaf), ", "), leaf.NotAfter.Format(time.DateOnly))
	}
	row("Clients", "%s", c.whoMayEnter(keys))
	if c.Config == "" {
		row("Upstream", "%s", withoutSecrets(c.Upstream))
	} else {
		row("Config", "%s", c.Config)
		for _, p := range up.routes.Providers {
			row("Upstream", "%s at %s", p.Name, withoutSecrets(p.URL))
		}
		for _, m := range up.routes.Models {
			row("Model", "%s from %s", m.Name, m.Provider)
		}
	}
	row("Store", "%s", printableStore(c.Store))
	if backupPath != "" {
		row("Backup", "%s, every %s", backupPath, time.Duration(c.BackupEvery))
	}
	_, err = fmt.Fprintln(con.out, "The settings are valid. The port, the store's content and the upstreams were not tried.")
	return err
}

func namesIn(leaf *x509.Certificate) []string {
	names := slices.Clone(leaf.DNSNames)
	for _, address := range leaf.IPAddresses {
		names = append(names, address.String())
	}
	if len(names) == 0 {
		return []string{"no host name"}
	}
	return names
}

func (c *serveCmd) whoMayEnter(keys []httpapi.Key) string {
	switch {
	case c.AllowAnyKey:
		return "any key, from anywhere"
	case len(keys) == 0:
		return "this machine only, with any key"
	}
	who := namesOf(keys)
	if len(c.APIKey) > 0 {
		who = append(who, fmt.Sprintf("%d of --api-key", len(c.APIKey)))
	}
	return strings.Join(who, ", ")
}

// checkStoreCanOpen takes no lock, so it is safe beside a server that has the store.
func checkStoreCanOpen(store string) error {
	switch {
	case store == "memory":
		return nil
	case isRedisURL(store):
		return state.CheckRedisURL(store)
	}
	file, err := os.OpenFile(store, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return checkCanWriteIn(filepath.Dir(store))
	} else if err != nil {
		return err
	}
	return file.Close()
}

// checkCanWriteIn tries a folder, or the one in which it would be made, and leaves nothing there.
func checkCanWriteIn(dir string) error {
	probe, err := os.CreateTemp(dir, ".statefuld-")
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return checkCanWriteIn(parent)
	} else if err != nil {
		return fmt.Errorf("cannot write to its folder: %w", err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
