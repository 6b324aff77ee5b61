package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Each backup keeps the one that it replaces, if that has other data. Only the backups at
// intervals thin these copies out. Those at a start or an exit can only add to them, or
// replace the newest once there are maxCopies, so no run of restarts reaches a good one.
const (
	keptNewest, keptHours, keptDays = 2, 3, 5
	// maxCopies leaves room, after a thinning, for the last good backup and one more.
	maxCopies = keptNewest + keptHours + keptDays + 2

	copyTimeLayout = "20060102T150405.000Z"
)

// backupFiles names a backup, and the store that it is made of.
type backupFiles struct{ path, store string }

// The kinds of copy, as they appear between the backup's name and the time.
const (
	earlierCopy   = ".earlier-"
	lostStoreCopy = ".before-"
)

func (b backupFiles) nameOf(kind string, made time.Time) string {
	return b.path + kind + made.UTC().Format(copyTimeLayout)
}

// copies returns when each copy of a kind was made, oldest first. A file is one of ours only if it
// has just such a name as we give. It is not ours any more if a user has made it the store.
func (b backupFiles) copies(kind string) (times []time.Time, err error) {
	entries, err := os.ReadDir(filepath.Dir(b.path))
	for _, entry := range entries {
		made, err := time.Parse(copyTimeLayout, strings.TrimPrefix(entry.Name(), filepath.Base(b.path)+kind))
		name := b.nameOf(kind, made)
		if err == nil && filepath.Base(name) == entry.Name() && entry.Type().IsRegular() && !isSameFile(name, b.store) {
			times = append(times, made)
		}
	}
	return times, err
}

// keep makes an earlier copy of the backup, which is about to be replaced.
func (b backupFiles) keep(made time.Time) error {
	times, err := b.copies(earlierCopy)
	if err != nil {
		return err
	}
	name := b.nameOf(earlierCopy, made)
	// A link leaves the backup in place for whoever is copying it. Not every disk has links.
	if err = os.Link(b.path, name); errors.Is(err, fs.ErrExist) { // An attempt that was cut short has kept it.
		return nil
	} else if err != nil {
		err = os.Rename(b.path, name)
	}
	if err != nil || len(times) < maxCopies {
		return err
	}
	return os.Remove(b.nameOf(earlierCopy, times[len(times)-1]))
}

// thin deletes all earlier copies but the newest, and the first of each of the last hours and days.
func (b backupFiles) thin() error {
	times, err := b.copies(earlierCopy)
	kept := slices.Concat(firstOfEach(times, time.Millisecond, keptNewest), firstOfEach(times, time.Hour, keptHours), firstOfEach(times, 24*time.Hour, keptDays))
	for _, made := range times {
		if !slices.ContainsFunc(kept, made.Equal) {
			err = errors.Join(err, os.Remove(b.nameOf(earlierCopy, made)))
		}
	}
	return err
}

// firstOfEach returns the first time in each of the last n periods that have one. Periods
// without a copy do not count, so copies do not age while the server is off or idle.
func firstOfEach(times []time.Time, period time.Duration, n int) []time.Time {
	firsts := slices.CompactFunc(slices.Clone(times), func(a, b time.Time) bool { return a.Truncate(period).Equal(b.Truncate(period)) })
	return firsts[max(0, len(firsts)-n):]
}
