package kv

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"syscall"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// bbolt copies each page that it changes, so even deleting needs free pages. The
// file therefore ends in a reserve, which only writes that free space may use.
const (
	minReserve = 256 << 10
	// The reserve grows by one byte for this many in use, because the list of
	// free pages is written whole in each commit.
	usedPerReserveByte = 128
	// growthStep is added beyond the need, so that few commits change the file's length.
	growthStep = 256 << 10
)

var zeros [64 << 10]byte

// makeRoom grows the file so that it can take the writes and keep its reserve.
// If the disk refuses, the writes must fit into pages that have been freed.
func (f *file) makeRoom(tx *bolt.Tx, writes []demand) error {
	db, used := tx.DB(), tx.Size()
	db.MaxSize = 0
	f.allocated = max(f.allocated, used)
	pageSize := int64(db.Info().PageSize)
	need, reserve := roomFor(writes, pageSize), minReserve+used/usedPerReserveByte
	if need == 0 || f.allocated >= used+need+reserve {
		return nil
	}
	err := f.allocate(used + need + reserve + growthStep)
	if f.allocated >= used+need+reserve {
		return nil
	}
	stats := db.Stats()
	freed := int64(stats.FreePageN+stats.PendingPageN) * pageSize
	if f.allocated+freed < used+need+reserve {
		return err
	}
	db.MaxSize = int(max(f.allocated-reserve, used))
	return nil
}

// roomFor estimates the space that writes take, apart from those that may use the reserve.
func roomFor(writes []demand, pageSize int64) (need int64) {
	for _, w := range writes {
		if !w.frees {
			// Small values go into pages that bbolt leaves half empty.
			need += w.size + min(w.size, largeValue) + pageSize + w.spare
		}
	}
	return need
}

// allocate extends the file towards end. It writes zeros, because a file that
// is only made longer has a hole, for which a full disk has no blocks later.
func (f *file) allocate(end int64) error {
	for f.allocated < end {
		n, err := f.handle.WriteAt(zeros[:min(int64(len(zeros)), end-f.allocated)], f.allocated)
		f.allocated += int64(n)
		f.length.Store(max(f.length.Load(), f.allocated))
		if err != nil {
			return err
		}
	}
	return nil
}

// markFull wraps ErrFull around an error that reports a want of room.
func markFull(err error) error {
	causes := []error{bolterrors.ErrMaxSizeReached, syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}
	if runtime.GOOS == "windows" {
		const handleDiskFull, diskFull = syscall.Errno(39), syscall.Errno(112)
		causes = append(causes, handleDiskFull, diskFull)
	}
	for _, cause := range causes {
		// bbolt passes on only the text of some errors, so errors.Is would miss them.
		if strings.HasSuffix(err.Error(), cause.Error()) && !errors.Is(err, ErrFull) {
			return fmt.Errorf("%w: the file cannot grow; free some disk space, or delete responses (%w)", ErrFull, err)
		}
	}
	return err
}
