package launch

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	runPrefix     = "statefuld-run-"
	profileSuffix = ".config.toml"
	lockSuffix    = ".lock"
)

// runFiles are the files of one run, in Codex's home. The run holds a lock for as
// long as it lives, and the system releases that however the run ends.
type runFiles struct {
	home, name string
	lock       *flock.Flock
}

func filesOf(home, name string) runFiles {
	return runFiles{home, name, flock.New(filepath.Join(home, name+lockSuffix))}
}

// claimFiles removes what killed runs have left, and picks a name for this one.
func claimFiles(home string) (runFiles, error) {
	sweep(home)
	files := filesOf(home, runPrefix+strings.ToLower(rand.Text()))
	return files, files.lock.Lock()
}

// sweep removes the files of every run whose lock is free.
func sweep(home string) {
	entries, _ := os.ReadDir(home) // If the folder is unusable, making our own files says so.
	for _, entry := range entries {
		name, isLock := strings.CutSuffix(entry.Name(), lockSuffix)
		if !isLock || !strings.HasPrefix(name, runPrefix) {
			continue
		}
		files := filesOf(home, name)
		if isFree, _ := files.lock.TryLock(); isFree {
			files.remove()
		}
	}
}

func (f runFiles) profile() string { return filepath.Join(f.home, f.name+profileSuffix) }
func (f runFiles) catalog() string { return filepath.Join(f.home, f.name+".models.json") }
func (f runFiles) zsh() string     { return filepath.Join(f.home, f.name+".zsh") }

func (f runFiles) write(profile settings, catalog []byte) error {
	if err := os.WriteFile(f.catalog(), catalog, 0o600); err != nil {
		return err
	}
	return profile.write(f.profile())
}

// remove deletes the files. The lock's goes last, so that a later sweep finds
// the others if this process dies here. Windows deletes it only once it is closed.
func (f runFiles) remove() {
	_ = os.Remove(f.profile())
	_ = os.Remove(f.catalog())
	_ = os.RemoveAll(f.zsh())
	_ = f.lock.Close()
	_ = os.Remove(f.lock.Path())
}
