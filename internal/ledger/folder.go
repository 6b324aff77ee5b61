package ledger

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/disk"
)

const lockTimeout = 3 * time.Second

// A folder is a Storage that the processes of one machine share. Each day is a file with
// the day's name, which holds the revision, a space, the details in hex, a line feed and the rows.
// A file is replaced whole, so a reader needs no lock, and a writer that is killed leaves the old one.
type folder struct {
	dir string

	mu sync.Mutex // keeps batches in step with the files
	// A rename is never in doubt, as a call to Redis can be. So each process
	// knows its own last batches, and the files do not grow with their writers.
	batches map[Day]map[string]int64
}

// Folder returns a Storage in a folder, which is made at the first write.
func Folder(dir string) Storage { return &folder{dir: dir, batches: map[Day]map[string]int64{}} }

func (f *folder) Revision(ctx context.Context, day Day) (string, error) {
	page, err := f.Read(ctx, day, "")
	return page.Revision, err
}

func (f *folder) Read(_ context.Context, day Day, writer string) (Page, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	page, err := f.readFile(day)
	page.Batch = f.batches[day][writer]
	return page, err
}

func (f *folder) readFile(day Day) (Page, error) {
	content, err := os.ReadFile(filepath.Join(f.dir, string(day)))
	if errors.Is(err, fs.ErrNotExist) {
		return Page{}, nil
	}
	head, rows, isWhole := bytes.Cut(content, []byte("\n"))
	revision, inHex, _ := bytes.Cut(head, []byte(" "))
	details, hexErr := hex.AppendDecode(nil, inHex)
	if err == nil && (hexErr != nil || !isWhole || len(rows) == 0) {
		err = fmt.Errorf("%w for %s: %w", errUnreadable, day, errDamaged)
	}
	return Page{Revision: string(revision), Rows: rows, Details: details}, err
}

func (f *folder) Replace(ctx context.Context, day Day, writer, old string, p Page, _ time.Duration) error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	lockPath := filepath.Join(f.dir, ".lock")
	unlock, err := disk.Lock(ctx, lockPath, lockTimeout)
	if err != nil {
		return fmt.Errorf("cannot lock %s: %w", lockPath, err)
	}
	defer unlock()
	f.mu.Lock()
	defer f.mu.Unlock()
	if stored, err := f.readFile(day); err != nil {
		return err
	} else if stored.Revision != old {
		return ErrChanged
	}
	if err := f.writeFile(day, p); err != nil {
		return err
	}
	if f.batches[day] == nil {
		f.batches[day] = map[string]int64{}
		f.removeBefore(daysBefore(time.Now(), KeptDays))
	}
	f.batches[day][writer] = p.Batch
	return nil
}

func (f *folder) writeFile(day Day, p Page) error {
	file, err := os.OpenFile(filepath.Join(f.dir, ".new"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(fmt.Appendf(nil, "%s %x\n%s", p.Revision, p.Details, p.Rows))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(f.dir, string(day)))
}

// removeBefore removes old days, and no other file. What it cannot remove is left for the next day.
func (f *folder) removeBefore(oldest Day) {
	entries, _ := os.ReadDir(f.dir)
	for _, entry := range entries {
		day := Day(entry.Name())
		if _, isDay := day.start(); isDay && day < oldest {
			_ = os.Remove(filepath.Join(f.dir, entry.Name()))
			delete(f.batches, day)
		}
	}
}
