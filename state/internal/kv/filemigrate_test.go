//go:build linux || darwin

package kv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
)

// An old file has oldHashes hashes, each with a small and a large field. It takes more than one commit to migrate.
const (
	oldHashes, oldLarge = 40, compactStep / 32
	farDeadline         = "7258118400000"
)

func oldValue(hash, size int) []byte {
	return bytes.Repeat(fmt.Appendf(nil, "text%04d", hash), size/8)
}

// writeOldFile returns the bytes of the file. Its odd hashes have a deadline.
func writeOldFile(t *testing.T, path string) []byte {
	db, err := bolt.Open(path, 0o644, nil)
	noError(t, err)
	noError(t, db.Update(func(tx *bolt.Tx) error {
		root, err := tx.CreateBucket(format1Bucket)
		noError(t, err)
		old := buckets{root}
		for i := range oldHashes {
			key := strconv.Itoa(i)
			noError(t, errors.Join(old.set(key, "small", oldValue(i, 80)), old.set(key, "large", oldValue(i, oldLarge))))
			if i%2 == 1 {
				noError(t, old.set(key, expiresField, []byte(farDeadline)))
			}
		}
		return errors.Join(old.set("unwanted", "f", []byte("text")), old.set("expired", "f", []byte("text")), old.set("expired", expiresField, []byte("1")))
	}))
	noError(t, db.Close())
	return contentOf(t, path)
}

func contentOf(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	noError(t, err)
	return content
}

// toUpper is a migration that calls at with the number of hashes that are done.
func toUpper(at func(done int)) Migration {
	return Migration{
		Rename: func(key string) string {
			if key == "unwanted" {
				return ""
			}
			return "new " + key
		},
		Convert: func(_ string, fields iter.Seq[Pair]) iter.Seq[Pair] {
			return func(yield func(Pair) bool) {
				for p := range fields {
					if !yield(Pair{strings.ToUpper(p.Field), bytes.ToUpper(p.Value)}) {
						return
					}
				}
			}
		},
		Progress: func(done, _ int) { at(done) },
	}
}

func wantAlone(t *testing.T, path string) {
	t.Helper()
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("more than the store is left: %v", files)
	}
}

// wantMigrated opens a file, which may need migrating, and checks that it has all that it should.
func wantMigrated(t *testing.T, path string) {
	t.Helper()
	b, err := OpenFile(t.Context(), path, toUpper(func(int) {}))
	noError(t, err)
	defer func() { noError(t, b.Close()) }()
	keys := 0
	noError(t, b.Keys(t.Context(), "", func(string) error { keys++; return nil }))
	for i := range oldHashes {
		got, err := b.Get(t.Context(), fmt.Sprint("new ", i), "SMALL", "LARGE", expiresField)
		noError(t, err)
		if !bytes.Equal(got[0], bytes.ToUpper(oldValue(i, 80))) || !bytes.Equal(got[1], bytes.ToUpper(oldValue(i, oldLarge))) ||
			string(got[2]) != strings.Repeat(farDeadline, i%2) || keys != oldHashes {
			t.Fatalf("hash %d of %d is %.40q", i, keys, got)
		}
	}
	if bytes.Contains(contentOf(t, path), []byte("text")) {
		t.Error("the new file has bytes of the old one")
	}
	wantAlone(t, path)
}

func TestMigrationKeepsLinkAndOwner(t *testing.T) {
	path, link := tempPath(t), tempPath(t)
	writeOldFile(t, path)
	noError(t, os.Symlink(path, link))
	owner := os.Getuid()
	if owner == 0 {
		owner = 4321
		noError(t, os.Chown(path, owner, owner))
	}
	wantMigrated(t, link)
	target, err := os.Readlink(link)
	noError(t, err)
	info, err := os.Stat(target)
	noError(t, err)
	if uid := info.Sys().(*syscall.Stat_t).Uid; info.Mode().Perm() != 0o600 || int(uid) != owner {
		t.Errorf("the file has the mode %v and the owner %d", info.Mode(), uid)
	}
	_, f := openAt(t, path)
	if free := f.db.Load().Stats().FreePageN; free > 16 {
		t.Errorf("%d pages are free", free)
	}
	// This is all that an earlier release looks at before it refuses a file.
	noError(t, f.db.Load().View(func(tx *bolt.Tx) error {
		if name, _ := tx.Cursor().First(); name == nil || bytes.Equal(name, format1Bucket) {
			t.Errorf("an earlier release would take a file that starts with %q", name)
		}
		return nil
	}))
}

func TestKilledMigrationLosesNothing(t *testing.T) {
	if path := os.Getenv("KV_MIGRATE"); path != "" {
		migrateUntilKilled(t, path)
	}
	path := tempPath(t)
	old := writeOldFile(t, path)
	// The delays after the last hash reach into the last commit, the rename, and what follows.
	for _, point := range []string{"0 0", "0 1", "1 0", "31 0", "31 2", "31 8", "33 0", "40 0", "40 1", "40 2", "40 4", "40 8", "40 16", "40 40", "40 150"} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$") //nolint:gosec // it is this test binary
		child.Env = append(os.Environ(), "KV_MIGRATE="+path, "KV_KILL_AT="+point)
		if output, err := child.CombinedOutput(); err == nil || err.Error() != "signal: killed" {
			t.Fatalf("at %s: %v\n%s", point, err, output)
		}
		if !bytes.Equal(contentOf(t, path), old) { // Otherwise the next attempt starts amid the leftovers.
			wantMigrated(t, path)
			noError(t, os.WriteFile(path, old, 0o600))
		}
	}
	noError(t, os.WriteFile(path+migratingSuffix, old[:5000], 0o600))
	wantMigrated(t, path)
}

// migrateUntilKilled sends SIGKILL to this process, some milliseconds after a number of hashes.
func migrateUntilKilled(t *testing.T, path string) {
	var hashes, delay int
	_, err := fmt.Sscan(os.Getenv("KV_KILL_AT"), &hashes, &delay)
	noError(t, err)
	_, err = OpenFile(t.Context(), path, toUpper(func(done int) {
		if done == hashes {
			time.AfterFunc(time.Duration(delay)*time.Millisecond, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) })
		}
	}))
	noError(t, err)
	time.Sleep(time.Minute)
}

func TestMigrationOnAFullDisk(t *testing.T) {
	if ranInChild(t) {
		return
	}
	path := tempPath(t)
	old := writeOldFile(t, path)
	for _, limit := range []uint64{0, 5000, 1 << 20, compactStep + 1<<20} {
		lift := setLimit(t, syscall.RLIMIT_FSIZE, limit)
		_, err := OpenFile(t.Context(), path, toUpper(func(int) {}))
		lift()
		if err == nil || !strings.Contains(err.Error(), "free some disk space") || !bytes.Equal(contentOf(t, path), old) {
			t.Fatalf("with room for %d bytes, the file changed or the error is %v", limit, err)
		}
		wantAlone(t, path)
	}
	wantMigrated(t, path)
}

func TestMigrationStopsWhenTold(t *testing.T) {
	path := tempPath(t)
	old := writeOldFile(t, path)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := OpenFile(ctx, path, toUpper(func(int) { cancel() }))
	wantError(t, "OpenFile", err, context.Canceled)
	if wantAlone(t, path); !bytes.Equal(contentOf(t, path), old) {
		t.Error("the file changed")
	}
}

func TestMigrationKeepsOthersOut(t *testing.T) {
	path := tempPath(t)
	writeOldFile(t, path)
	b, err := OpenFile(t.Context(), path, toUpper(func(done int) {
		if done != oldHashes {
			return
		}
		if _, err := OpenFile(t.Context(), path, Migration{}); err == nil || !strings.Contains(err.Error(), "another process") {
			t.Errorf("a second opening ended with %v", err)
		}
	}))
	noError(t, err)
	noError(t, b.Close())
	wantMigrated(t, path)
}

// The file at the path may be one that another process has just migrated, or that somebody has restored.
func TestMigrationLeavesAReplacedFile(t *testing.T) {
	for _, isEarly := range []bool{true, false} {
		path := tempPath(t)
		writeOldFile(t, path)
		replace := func() { noError(t, errors.Join(os.Remove(path), os.WriteFile(path, []byte("newer"), 0o600))) }
		f, err := lockFile(path)
		noError(t, err)
		if isEarly {
			replace()
		}
		err = f.migrate(t.Context(), toUpper(func(done int) {
			if isEarly {
				t.Fatal("it began, and so removed the other's unfinished file")
			} else if done == 1 {
				replace()
			}
		}))
		wantError(t, "migrate", err, errReplaced)
		if wantAlone(t, path); string(contentOf(t, path)) != "newer" {
			t.Error("the newer file was overwritten")
		}
	}
}
