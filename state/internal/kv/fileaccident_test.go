//go:build linux || darwin

package kv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// ranInChild runs the test again in a process of its own, unless this is that
// process. A resource limit would also hit the files that go test writes.
func ranInChild(t *testing.T) bool {
	const marker = "KV_TEST_CHILD"
	if os.Getenv(marker) != "" {
		return false
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m") //nolint:gosec // it is this test binary
	child.Env = append(os.Environ(), marker+"=1")
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return true
}

// setLimit lowers a resource limit of this process until lift is called.
func setLimit(t *testing.T, resource int, value uint64) (lift func()) {
	var old syscall.Rlimit
	noError(t, syscall.Getrlimit(resource, &old))
	noError(t, syscall.Setrlimit(resource, &syscall.Rlimit{Cur: value, Max: old.Max}))
	lift = func() { noError(t, syscall.Setrlimit(resource, &old)) }
	t.Cleanup(lift)
	return lift
}

// fill writes until the store is full, and returns how many hashes it took.
func fill(t *testing.T, b Backend, prefix string, c Change) int {
	for n := 0; ; n++ {
		if err := b.Apply(t.Context(), prefix+strconv.Itoa(n), c); err != nil {
			wantError(t, "Apply", err, ErrFull)
			return n
		}
	}
}

func TestFullFileStillDeletes(t *testing.T) {
	if ranInChild(t) {
		return
	}
	for _, size := range []int{7000, 15_000, 100_000} {
		t.Run(strconv.Itoa(size), func(t *testing.T) {
			path, ctx := tempPath(t), t.Context()
			lift := setLimit(t, syscall.RLIMIT_FSIZE, 1<<20)
			b, _ := openAt(t, path)
			first := fill(t, b, "0-", setBytes(size))
			for round, n := 0, first; round < 2; round++ {
				wantError(t, "Ping", b.Ping(ctx), ErrFull)
				noError(t, b.Close())
				b, _ = openAt(t, path)
				for i := range n {
					key := fmt.Sprint(round, "-", i)
					wantBytes(t, b, key, size)
					noError(t, b.Apply(ctx, key, setBytes(size-1)))
					noError(t, b.Apply(ctx, key, Change{Set: []Pair{{"head", []byte("1")}}, Delete: []string{"f"}}))
					noError(t, b.Apply(ctx, key, Change{Drop: true}))
				}
				noError(t, b.Ping(ctx))
				n = fill(t, b, fmt.Sprint(round+1, "-"), setBytes(size))
				if n <= first/2 {
					t.Fatalf("the file took %d hashes at first, and now %d", first, n)
				}
			}
			lift()
			noError(t, b.Ping(ctx))
		})
	}
}

func TestFullFileGetsBackWhatExpired(t *testing.T) {
	if ranInChild(t) {
		return
	}
	setLimit(t, syscall.RLIMIT_FSIZE, 1<<20)
	b, _ := openAt(t, tempPath(t))
	n := fill(t, b, "", setBytes(1500))
	wantError(t, "Ping", b.Ping(t.Context()), ErrFull)
	for i := 0; i < n; i += 4 { // scattered, so that a sweep changes many pages
		noError(t, b.Apply(t.Context(), strconv.Itoa(i), Change{TTL: time.Millisecond}))
	}
	time.Sleep(2 * time.Millisecond)
	noError(t, b.Sweep(t.Context()))
	noError(t, b.Ping(t.Context()))
	noError(t, b.Apply(t.Context(), "new", setBytes(1500)))
	wantBytes(t, b, "1", 1500)
}

func TestDiskFillsDuringCreation(t *testing.T) {
	if ranInChild(t) {
		return
	}
	page := os.Getpagesize()
	for _, limit := range []int{0, 512, page, 2 * page, 3 * page, 4 * page, 5 * page} {
		path := tempPath(t)
		lift := setLimit(t, syscall.RLIMIT_FSIZE, uint64(limit))
		_, err := OpenFile(t.Context(), path, Migration{})
		lift()
		wantError(t, "OpenFile", err, ErrFull)
		b, _ := openAt(t, path)
		noError(t, b.Apply(t.Context(), "a", setBytes(1)))
	}
}

func TestEmptyFileBecomesPrivate(t *testing.T) {
	path := tempPath(t)
	noError(t, os.WriteFile(path, nil, 0o600))
	noError(t, os.Chmod(path, 0o644)) //nolint:gosec // the mode under test
	openAt(t, path)
	info, err := os.Stat(path)
	noError(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestFileChangedWhileInUse(t *testing.T) {
	for name, c := range map[string]struct {
		change func(path string, backup []byte) error
		want   error
	}{
		"emptied": {func(path string, _ []byte) error { return os.Truncate(path, 0) }, errCut},
		"cut":     {func(path string, _ []byte) error { return os.Truncate(path, 10_000) }, errCut},
		"removed": {func(path string, _ []byte) error { return os.Remove(path) }, errRemoved},
		"replaced": {func(path string, backup []byte) error {
			return errors.Join(os.Remove(path), os.WriteFile(path, backup, 0o600))
		}, errReplaced},
		"restored in place": {func(path string, backup []byte) error { return os.WriteFile(path, backup, 0o600) }, errOverwritten},
		"zeroed":            {func(path string, backup []byte) error { return os.WriteFile(path, make([]byte, len(backup)), 0o600) }, errOverwritten},
	} {
		t.Run(name, func(t *testing.T) {
			path, ctx := tempPath(t), t.Context()
			b, _ := openAt(t, path)
			noError(t, b.Apply(ctx, "a", setBytes(1)))
			backup, err := os.ReadFile(path)
			noError(t, err)
			noError(t, b.Apply(ctx, "b", setBytes(1)))
			noError(t, c.change(path, backup))
			wantError(t, "Apply", b.Apply(ctx, "c", setBytes(1)), c.want)
			_, err = b.Get(ctx, "a", "f")
			wantError(t, "Get", err, c.want)
			wantError(t, "Ping", b.Ping(ctx), c.want)
			wantError(t, "Sweep", b.Sweep(ctx), c.want)
			noError(t, b.Close())
		})
	}
}

func TestFileMovedBackWorksAgain(t *testing.T) {
	path := tempPath(t)
	b, _ := openAt(t, path)
	noError(t, os.Rename(path, path+".away"))
	wantError(t, "Apply", b.Apply(t.Context(), "a", setBytes(1)), errRemoved)
	noError(t, os.Rename(path+".away", path))
	noError(t, b.Ping(t.Context()))
	wantBytes(t, b, "a", 0)
}

func TestFileEmptiedUnderLoad(t *testing.T) {
	path := tempPath(t)
	b, _ := openAt(t, path)
	var busy, all sync.WaitGroup
	busy.Add(8)
	for i := range 8 {
		all.Go(func() {
			call := func() error { return b.Ping(t.Context()) }
			if i%2 == 0 {
				call = func() error { return b.Apply(t.Context(), strconv.Itoa(i), setBytes(5000)) }
			}
			err := call()
			busy.Done()
			for err == nil {
				err = call()
			}
			if !strings.Contains(err.Error(), "while in use") {
				t.Error(err)
			}
		})
	}
	busy.Wait()
	noError(t, os.Truncate(path, 0))
	all.Wait()
}

// limitAddressSpace leaves this process spare bytes beyond what it has mapped.
func limitAddressSpace(t *testing.T, spare uint64) (lift func()) {
	statm, err := os.ReadFile("/proc/self/statm")
	noError(t, err)
	pages, err := strconv.ParseUint(strings.Fields(string(statm))[0], 10, 64)
	noError(t, err)
	return setLimit(t, syscall.RLIMIT_AS, pages*uint64(os.Getpagesize())+spare)
}

func TestFailedMmapIsNotDamage(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux enforces a limit on address space")
	}
	if ranInChild(t) {
		return
	}
	path, ctx := tempPath(t), t.Context()
	b, _ := openAt(t, path)
	noError(t, os.Truncate(path, 4<<30)) // the next mapping covers all of this hole
	lift := limitAddressSpace(t, 1<<30)
	for _, err := range []error{b.Apply(ctx, "a", setBytes(100_000)), b.Ping(ctx)} {
		if err == nil || errors.Is(err, errDamaged) {
			t.Errorf("while running: %v", err)
		}
	}
	lift()
	noError(t, b.Ping(ctx))
	noError(t, b.Apply(ctx, "a", setBytes(100_000)))
	noError(t, b.Close())

	limitAddressSpace(t, 1<<30)
	if _, err := OpenFile(t.Context(), path, Migration{}); !errors.Is(err, syscall.ENOMEM) || errors.Is(err, errDamaged) {
		t.Errorf("at the start: %v", err)
	}
}
