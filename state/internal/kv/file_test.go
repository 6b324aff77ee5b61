package kv

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "state.db") }

func openAt(t testing.TB, path string) (Backend, *file) {
	t.Helper()
	b, err := OpenFile(t.Context(), path, Migration{})
	noError(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b, b.(local).engine.(*file)
}

// setBytes is a change that writes size bytes to the field "f".
func setBytes(size int) Change {
	return Change{Set: []Pair{{"f", bytes.Repeat([]byte("x"), size)}}}
}

func wantBytes(t testing.TB, b Backend, key string, size int) {
	t.Helper()
	values, err := b.Get(t.Context(), key, "f")
	noError(t, err)
	if len(values[0]) != size {
		t.Fatalf("%s has %d bytes, want %d", key, len(values[0]), size)
	}
}

// holdWriter keeps the writer inside a transaction until release is called.
func holdWriter(t *testing.T, f *file) (release func()) {
	held, released := make(chan struct{}), make(chan struct{})
	var holder sync.WaitGroup
	holder.Go(func() {
		_ = f.update(t.Context(), demand{frees: true}, func(table) error {
			close(held)
			<-released
			return nil
		})
	})
	<-held
	return func() {
		close(released)
		holder.Wait()
	}
}

func TestConcurrentWritesShareCommitsButNotErrors(t *testing.T) {
	const writers = 300
	b, f := openAt(t, tempPath(t))
	release, before := holdWriter(t, f), f.committed.Load()
	errs := make([]error, writers)
	var started, all sync.WaitGroup
	started.Add(writers)
	for i := range writers {
		c := setBytes(10)
		c.Add = []Counter{{"n", 1}}
		switch {
		case i == 100:
			c.Set = append(c.Set, Pair{strings.Repeat("k", 1<<16), []byte("bbolt refuses this field")})
		case i%3 == 0:
			c.If = []Guard{Present("missing")}
		}
		all.Go(func() {
			started.Done()
			errs[i] = b.Apply(t.Context(), strconv.Itoa(i), c)
		})
	}
	started.Wait()
	release()
	all.Wait()
	for i, err := range errs {
		values, getErr := b.Get(t.Context(), strconv.Itoa(i), "f", "n")
		noError(t, getErr)
		_, isConflict := errors.AsType[*Conflict](err)
		want := "xxxxxxxxxx1"
		if i == 100 || i%3 == 0 {
			want = ""
		}
		if got := string(bytes.Join(values, nil)); got != want || isConflict != (i%3 == 0) || (err == nil) != (want != "") {
			t.Errorf("write %d ended with %v and left %q", i, err, got)
		}
	}
	if commits := f.committed.Load() - before; commits > writers/5 {
		t.Errorf("%d writes took %d commits", writers, commits)
	}
}

func TestWriteStopsWaitingAtItsDeadline(t *testing.T) {
	b, f := openAt(t, tempPath(t))
	release := holdWriter(t, f)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	err := b.Apply(ctx, "late", setBytes(1))
	release()
	wantError(t, "Apply", err, context.DeadlineExceeded)
	noError(t, b.Apply(t.Context(), "next", setBytes(1)))
	wantBytes(t, b, "late", 0)
}

func TestHealthyPingWritesNothing(t *testing.T) {
	b, f := openAt(t, tempPath(t))
	noError(t, b.Ping(t.Context())) // the first one looks for room
	before := f.committed.Load()
	noError(t, b.Ping(t.Context()))
	if f.committed.Load() != before {
		t.Error("the ping made a commit")
	}
}

func TestFullMemoryDeletesAndRecovers(t *testing.T) {
	b, ctx := NewMemory(100_000), t.Context()
	wantError(t, "a huge write", b.Apply(ctx, "huge", setBytes(200_000)), ErrFull)
	noError(t, b.Ping(ctx))
	noError(t, b.Apply(ctx, "a", setBytes(99_990)))
	wantError(t, "Apply", b.Apply(ctx, "b", setBytes(100)), ErrFull)
	wantError(t, "Ping", b.Ping(ctx), ErrFull)
	wantError(t, "deleting nothing", b.Apply(ctx, "b", Change{Set: setBytes(100).Set, Delete: []string{"g"}}), ErrFull)
	noError(t, b.Apply(ctx, "a", setBytes(99_980)))
	noError(t, b.Apply(ctx, "a", Change{Set: []Pair{{"head", make([]byte, 100)}}, Delete: []string{"f"}}))
	noError(t, b.Ping(ctx))
}

func TestOnlyDamageIsCalledDamage(t *testing.T) {
	path := tempPath(t)
	openAt(t, path)
	for _, path := range []string{path, t.TempDir(), filepath.Join(path, "below")} {
		if _, err := OpenFile(t.Context(), path, Migration{}); err == nil || errors.Is(err, errDamaged) {
			t.Errorf("%s: %v", path, err)
		}
	}
	good, err := os.ReadFile(path)
	noError(t, err)
	for _, content := range [][]byte{[]byte("text"), bytes.Repeat([]byte("text"), 1<<16), good[:os.Getpagesize()]} {
		path := tempPath(t)
		noError(t, os.WriteFile(path, content, 0o600))
		_, err := OpenFile(t.Context(), path, Migration{})
		wantError(t, "OpenFile", err, errDamaged)
		if after, _ := os.ReadFile(path); !bytes.Equal(after, content) {
			t.Error("the damaged file was changed")
		}
	}
}

func BenchmarkFileApply(b *testing.B) {
	for _, writers := range []int{1, 1000} {
		b.Run(strconv.Itoa(writers)+" writers", func(b *testing.B) {
			backend, _ := openAt(b, tempPath(b))
			var taken atomic.Int64
			var all sync.WaitGroup
			b.ResetTimer()
			for i := range writers {
				all.Go(func() {
					for taken.Add(1) <= int64(b.N) {
						if err := backend.Apply(b.Context(), strconv.Itoa(i), setBytes(300)); err != nil {
							b.Error(err)
						}
					}
				})
			}
			all.Wait()
		})
	}
}

func BenchmarkFileGet(b *testing.B) {
	backend, _ := openAt(b, tempPath(b))
	noError(b, backend.Apply(b.Context(), "a", setBytes(300)))
	for b.Loop() {
		wantBytes(b, backend, "a", 300)
	}
}
