package state

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// An oldFile is a copy of a release's fixture, which has not been migrated yet.
type oldFile struct {
	*testing.T
	fixtureIDs
	path string
}

func copyOldFile(t *testing.T, release string) oldFile {
	folder := filepath.Join("testdata", "format1-"+release)
	f := oldFile{t, readFixtureIDs(t, filepath.Join(folder, "file.json")), filepath.Join(t.TempDir(), "state.db")}
	content, err := os.ReadFile(filepath.Join(folder, "state.db"))
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(f.path, content, 0o600))
	return f
}

func (f oldFile) keyOf(id string) (key, node string) {
	parsed, _ := wire.ParseID(id)
	return format1KeyOf("fixture", parsed), parsed.Node
}

func (f oldFile) edit(key string, change func(hash *bolt.Bucket) error) {
	db, err := bolt.Open(f.path, 0o600, nil)
	testkit.Must(f, err)
	testkit.Must(f, errors.Join(db.Update(func(tx *bolt.Tx) error {
		hash, err := tx.Bucket([]byte("statefuld:1")).CreateBucketIfNotExists([]byte(key))
		if err != nil {
			return err
		}
		return change(hash)
	}), db.Close()))
}

// open returns the migrated store, and what its opening logged.
func (f oldFile) open() (*rig, string) {
	var log bytes.Buffer
	r := open(f.T, f.path, Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	r.tenant = "fixture"
	return r, log.String()
}

// wantNothingClear looks for the fixture's text and ids, and for more words, in all files beside a path.
func (f oldFile) wantNothingClear(path string, words ...string) {
	f.Helper()
	words = append(words, "input_text", `"model"`, "xxxxxxxx", "encrypted_content")
	for _, id := range []string{f.Left, f.Cancelled, f.Large, f.Conversation, f.Sealed, f.Moving} {
		if parsed, ok := wire.ParseID(id); ok {
			words = append(words, parsed.Tree)
		}
	}
	files, err := filepath.Glob(filepath.Join(filepath.Dir(path), "*"))
	testkit.Must(f, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		testkit.Must(f, err)
		for _, word := range words {
			if bytes.Contains(content, []byte(word)) {
				f.Errorf("%s gives away %q", file, word)
			}
		}
	}
}

func TestOldFileAndItsBackupGiveNothingAway(t *testing.T) {
	for _, release := range []string{"9d0116b", "63bb034"} {
		f, backup := copyOldFile(t, release), copyOldFile(t, release).path
		testkit.Must(t, os.Link(backup, backup+".snapshot")) // as a release that was killed leaves it
		r, log := f.open()
		if !strings.Contains(log, "migrating the store") || !strings.Contains(log, "is now encrypted") || strings.Contains(log, "damage") {
			t.Errorf("the log is %s", log)
		}
		f.wantNothingClear(f.path)
		testkit.Must(t, r.Backup(t.Context(), backup))
		f.wantNothingClear(backup)
		f.path = backup
		restored, log := f.open()
		if checkFixture(restored, f.fixtureIDs); log != "" {
			t.Errorf("a file that needs no migration logged %s", log)
		}
	}
}

func TestFileMigrationReportsProgress(t *testing.T) {
	var log bytes.Buffer
	m := &fileMigration{log: slog.New(slog.NewTextHandler(&log, nil))}
	for done := range 5 {
		if done == 2 {
			m.reportedAt = time.Now().Add(-progressInterval)
		}
		m.report(done, 4)
	}
	if strings.Count(log.String(), "done=") != 1 || !strings.Contains(log.String(), "done=2 keys=4") {
		t.Errorf("the log is %s", &log)
	}
}

func TestDamageInAnOldFileStaysDamage(t *testing.T) {
	const planted = "PLANTED, and longer than a token"
	replace := func(old, with string) func([]byte) []byte {
		return func(value []byte) []byte { return bytes.Replace(value, []byte(old), []byte(with), 1) }
	}
	garbage := func([]byte) []byte { return []byte(planted) }
	for name, c := range map[string]struct {
		prefix string
		change func([]byte) []byte
	}{
		"a changed record":         {"r:", replace("user", planted[:4])},
		"a cut record":             {"r:", func(value []byte) []byte { return value[:10] }},
		"a head that is no JSON":   {"h:", garbage},
		"a head of another format": {"h:", replace(`"v":1`, `"v":7`)},
		"changed settings":         {"s:", replace(`"m"`, `"`+planted+`"`)},
	} {
		t.Run(name, func(t *testing.T) {
			f := copyOldFile(t, "63bb034")
			key, _ := f.keyOf(f.Cancelled)
			f.edit(key, func(hash *bolt.Bucket) error {
				field, value := hash.Cursor().Seek([]byte(c.prefix))
				return errors.Join(hash.Put(field, c.change(value)), hash.Put([]byte(planted), []byte(planted)), hash.Put([]byte(sizeField), []byte(planted)))
			})
			f.edit("statefuld:1:{"+planted, func(hash *bolt.Bucket) error { return hash.Put([]byte("f"), []byte(planted)) })
			r, log := f.open()
			if f.wantNothingClear(f.path, "PLANTED"); !strings.Contains(log, "values=3 keys=1") {
				t.Errorf("the log is %s", log)
			}
			_, getErr := r.Get(t.Context(), r.tenant, f.Cancelled)
			_, _, listErr := r.InputPage(t.Context(), r.tenant, f.Cancelled, Page{})
			r.wantErr(ErrUnavailable, errors.Join(getErr, listErr))
			r.wantContext(Turn{Parent: f.Background}, "a A r R b B")
		})
	}
}

func TestDamagedConversationAndLogOfAnOldFile(t *testing.T) {
	f := copyOldFile(t, "63bb034")
	conversation, _ := f.keyOf(f.Conversation)
	f.edit(conversation, func(hash *bolt.Bucket) error {
		return errors.Join(hash.Put([]byte("head"), []byte(`{"v":1,"PLANTED`)), hash.Put([]byte("j:1"), []byte("PLANTED")))
	})
	f.edit(logKey(f.keyOf(f.Replayed)), func(hash *bolt.Bucket) error { return hash.Put([]byte("0"), []byte("PLANTED")) })
	r, log := f.open()
	if f.wantNothingClear(f.path, "PLANTED"); !strings.Contains(log, "values=3 keys=0") {
		t.Errorf("the log is %s", log)
	}
	r.wantBegin(ErrUnavailable, Turn{Conversation: f.Conversation})
	_, err := r.followed(f.Replayed)
	r.wantErr(errLogCut, err)
}

// The first release's logs name no end, and only a gap shows that one is not whole. A later one that names no end is cut.
func TestOldLogThatIsNotWhole(t *testing.T) {
	for release, change := range map[string]func(*bolt.Bucket) error{
		"9d0116b": func(hash *bolt.Bucket) error { return hash.Put([]byte("40"), []byte("late\n")) },
		"63bb034": func(hash *bolt.Bucket) error { return hash.Delete([]byte(logEndField)) },
	} {
		f := copyOldFile(t, release)
		f.edit(logKey(f.keyOf(f.Replayed)), change)
		r, _ := f.open()
		_, err := r.followed(f.Replayed)
		r.wantErr(errLogCut, err)
	}
}

func TestFormat1KeyOfAnyTenant(t *testing.T) {
	id := wire.NewID(wire.Stored)
	for _, tenant := range []string{"", "a:b}{ %+é\n"} {
		for _, suffixed := range []func(key, node string) string{logKey, leaseKey, func(key, _ string) string { return lockKey(key) }} {
			h, ok := parseFormat1Key(suffixed(format1KeyOf(tenant, id), id.Node))
			if !ok || h.newKey() != suffixed(placeOf(tenant, id).key, id.Node) {
				t.Errorf("%q gives %+v", tenant, h)
			}
		}
	}
}

// Whatever a field holds, its conversion is a mark that holds no text, or else is encrypted.
func FuzzFormat1Field(f *testing.F) {
	const node = "0123456789abcdef"
	for _, field := range []string{"r:" + node, "h:" + node, "m:head", "s:00", "j:1", "0", "live", "?"} {
		f.Add(field, []byte(`{"v":1,"record":"r","response":{"k":"PLANTED TEXT"}}`))
		f.Add(field, []byte("1"+kv.NoLink+"\x00\x0cPLANTED TEXT\x00sum!"))
	}
	id := wire.NewID(wire.Stored)
	f.Fuzz(func(t *testing.T, field string, value []byte) {
		h, _ := parseFormat1Key(logKey(format1KeyOf("t", id), node))
		got := slices.Collect(h.convertAll(slices.Values([]kv.Pair{{Field: field, Value: value}})))[0]
		if got.Field == "" || !format1Mark.Match(got.Value) && (got.Value[0] != '2' || bytes.Equal(got.Value, value)) {
			t.Errorf("it became %q", got)
		}
	})
}
