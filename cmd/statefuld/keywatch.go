package main

import (
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/statefuld/statefuld/httpapi"
)

// keyPollInterval is how often the key file is read. Reading notices a change
// however it was made: in place, by a rename, or by swapping a link.
const keyPollInterval = 500 * time.Millisecond

// A keyWatch keeps a server's keys the same as those of --api-key-file.
type keyWatch struct {
	flags   *serveCmd
	setKeys func([]httpapi.Key)
	log     *slog.Logger

	inForce []httpapi.Key
	last    keyReading // what the last poll found
	logged  string     // the problem that was last logged, until the file is whole again
}

// A keyReading is the keys of the flags and the file, or why there are none.
type keyReading struct {
	keys    []httpapi.Key
	problem string
}

func (w *keyWatch) read() keyReading {
	if info, err := os.Stat(*w.flags.APIKeyFile); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return keyReading{keys: w.inForce} // A pipe can be read only once.
	}
	keys, err := w.flags.keys()
	if err != nil {
		return keyReading{problem: err.Error()}
	}
	return keyReading{keys: keys}
}

// poll acts only on what two polls in a row have found. A file that is being
// written may parse, and yet be empty or end in the first letters of a key.
func (w *keyWatch) poll() {
	now, before := w.read(), w.last
	w.last = now
	switch {
	case now.problem != before.problem || !slices.Equal(now.keys, before.keys):
	case now.problem == "" && slices.Equal(now.keys, w.inForce):
		w.logged = ""
	case now.problem == "" || now.problem != w.logged:
		w.apply(now)
	}
}

// reload does not wait, because a signal says that the file is whole.
func (w *keyWatch) reload() {
	if w.flags.APIKeyFile != nil {
		w.apply(w.read())
	}
}

func (w *keyWatch) apply(found keyReading) {
	if w.logged = found.problem; found.problem != "" {
		w.log.Error("the keys stay as they were", "error", found.problem)
		return
	}
	w.inForce = found.keys
	w.setKeys(found.keys)
	w.log.Info("keys read again", "keys", len(found.keys))
	if len(found.keys) == 0 {
		w.log.Warn("--api-key-file has no keys, so nobody is let in; run statefuld key add NAME")
	}
}
