package kv

import (
	"errors"
	"io"
	"os"
	"testing"
	"time"
)

func TestCopyIsOfOneMoment(t *testing.T) {
	b, _ := openAt(t, tempPath(t))
	// This leaves free pages, so that the writes below need no new mapping.
	noError(t, b.Apply(t.Context(), "room", setBytes(4<<20)))
	noError(t, b.Apply(t.Context(), "room", Change{Drop: true}))
	noError(t, b.Apply(t.Context(), "a", setBytes(50_000)))
	path := tempPath(t)
	noError(t, CopyFile(t.Context(), b, time.Minute, func(r io.Reader) error {
		first := make([]byte, 1)
		_, err := r.Read(first)
		for size := 1; size <= 5; size++ {
			err = errors.Join(err, b.Apply(t.Context(), "a", setBytes(size*10_000+1)))
		}
		rest, readErr := io.ReadAll(r)
		return errors.Join(err, readErr, os.WriteFile(path, append(first, rest...), fileMode))
	}))
	copied, _ := openAt(t, path)
	wantBytes(t, copied, "a", 50_000)
}

func TestStuckCopyGivesWayToAGrowingFile(t *testing.T) {
	b, _ := openAt(t, tempPath(t))
	err := CopyFile(t.Context(), b, 10*time.Millisecond, func(r io.Reader) error {
		_, err := r.Read(make([]byte, 1))
		noError(t, err)
		noError(t, b.Apply(t.Context(), "a", setBytes(4<<20))) // It would wait for ever for the copy.
		_, err = io.ReadAll(r)
		return err
	})
	wantError(t, "the copy", err, ErrGaveWay)
	wantBytes(t, b, "a", 4<<20)
}

func TestCopyOfAReplacedFileFails(t *testing.T) {
	path := tempPath(t)
	b, _ := openAt(t, path)
	noError(t, b.Apply(t.Context(), "a", setBytes(100)))
	err := CopyFile(t.Context(), b, time.Minute, func(r io.Reader) error {
		_, err := r.Read(make([]byte, 1))
		noError(t, err)
		noError(t, os.Rename(path, path+".moved"))
		noError(t, os.WriteFile(path, []byte("other"), fileMode))
		_, err = io.ReadAll(r)
		return err
	})
	wantError(t, "the copy", err, errReplaced)
}
