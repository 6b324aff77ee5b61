package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

func TestRedisAway(t *testing.T) {
	t.Parallel()
	type fault func(*testkit.Redis)
	for name, f := range map[string]struct{ begin, end fault }{
		"killed": {func(r *testkit.Redis) { r.Kill() }, func(r *testkit.Redis) { r.Start() }},
		"frozen": {func(r *testkit.Redis) { r.Freeze() }, func(r *testkit.Redis) { r.Thaw() }},
		"full":   {func(r *testkit.Redis) { r.CLI("config", "set", "maxmemory", "1") }, func(r *testkit.Redis) { r.CLI("config", "set", "maxmemory", "0") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redis := testkit.NewRedis(t)
			r := open(t, redis.URL, Options{})
			stored, id := r.begin(Turn{}), r.turn(Turn{Keep: KeepTransient}, "a")
			f.begin(redis)
			id = r.turn(Turn{Keep: KeepTransient, Parent: r.turn(Turn{Keep: KeepTransient, Parent: id}, "b")}, "c")
			r.wantErr(ErrUnavailable, stored.Commit(t.Context(), exchange("x")))

			f.end(redis)
			testkit.Eventually(t, "the store is back", func() bool { return r.Ping(t.Context()) == nil })
			r.replica().wantContext(Turn{Parent: r.turn(Turn{Keep: KeepTransient, Parent: id}, "d")}, "a A b B c C d D")
		})
	}
}

func TestRedisEmptiedOrHoled(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	r := open(t, redis.URL, Options{})
	id := r.turn(Turn{Keep: KeepTransient}, "a")
	redis.CLI("flushall")
	middle := r.turn(Turn{Keep: KeepTransient, Parent: id}, "b")
	id = r.turn(Turn{Keep: KeepTransient, Parent: middle}, "c")
	r.replica().wantContext(Turn{Parent: id}, "a A b B c C")

	parsed, _ := wire.ParseID(middle)
	key, field := placeOf(r.tenant, parsed).key, recordField(parsed.Node)
	for record, want := range map[string]error{"3\x10" + kv.NoLink + "a later format": ErrUnavailable, "2\x10" + kv.NoLink + "damaged": ErrUnavailable} {
		redis.CLI("hset", key, field, record)
		r.replica().wantBegin(want, Turn{Parent: id})
	}
	redis.CLI("hdel", key, field)
	r.replica().wantBegin(ErrNotFound, Turn{Parent: id})
	redis.Kill()
	r.replica().wantBegin(ErrUnavailable, Turn{Parent: id})
}

// repeating is a back end that never gets the first reply to a change.
type repeating struct{ kv.Backend }

func (b repeating) Apply(ctx context.Context, key string, c kv.Change) error {
	_ = b.Backend.Apply(ctx, key, c)
	return b.Backend.Apply(ctx, key, c)
}

func TestRepeatedWritesCountOnce(t *testing.T) {
	r := open(t, "memory", Options{}).replica()
	r.backend = repeating{r.backend}
	for _, test := range []func(*rig){testGetAndDelete, testConversation, testRun} {
		test(r)
	}
}

func TestRedisURLs(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t, "--requirepass", "right")
	for _, url := range []string{
		"redis://:HIDDEN@" + redis.Addr, "redis://" + redis.Addr, "redis+cluster://:right@" + redis.Addr,
		"redis://u:HIDDEN@[bad/0", "redis://:HID/DEN@host", "redis+sentinel://:HIDDEN@127.0.0.1:1", "mysql://u:HIDDEN@host",
	} {
		s, err := Open(t.Context(), url, Options{})
		if err == nil {
			t.Errorf("%s opened (%v)", url, s.Close())
		} else if strings.Contains(err.Error(), "HID") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestFileProblemsAreNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	r := open(t, path, Options{})
	for i := range 50 {
		r.turn(Turn{}, fmt.Sprint(i, noise(3000)))
	}
	if _, err := Open(t.Context(), path, Options{}); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("a second open: %v", err)
	}
	testkit.Must(t, r.Close())
	good, err := os.ReadFile(path)
	testkit.Must(t, err)
	metaPages := 2 * os.Getpagesize()
	for name, content := range map[string][]byte{
		"text": []byte("no database"), "cut short": good[:4*metaPages], "overwritten": append(good[:metaPages:metaPages], bytes.Repeat([]byte{0xAB}, len(good)-metaPages)...),
	} {
		path := filepath.Join(t.TempDir(), "damaged.db")
		testkit.Must(t, os.WriteFile(path, content, 0o600))
		if _, err := Open(t.Context(), path, Options{}); err == nil || !strings.Contains(err.Error(), "is damaged") || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestFileReusesExpiredSpace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	r := open(t, path, Options{Retention: 1})
	for range 40 {
		r.turn(Turn{}, noise(1<<19))
		testkit.Must(t, r.backend.Sweep(t.Context()))
	}
	if info, err := os.Stat(path); err != nil || info.Size() > 20<<20 {
		t.Errorf("40 MiB have come and gone, and the file is %v (%v)", info.Size(), err)
	}
}

func TestFullMemoryStoreRefuses(t *testing.T) {
	r := open(t, "memory", Options{}).replica()
	r.backend = kv.NewMemory(3000)
	kept := r.turn(Turn{}, "a")
	r.wantErr(ErrUnavailable, r.begin(Turn{}).Commit(t.Context(), exchange(noise(3000))))
	r.replica().wantContext(Turn{Parent: kept}, "a A")
}

func FuzzRecord(f *testing.F) {
	const node = "0123456789abcdef"
	p := placeOf("", wire.NewID(wire.Stored))
	seed, err := p.decrypt(recordField(node), p.encodeRecord(node, record{items: append(items("a", "b"), Item{}), outputs: 1}))
	testkit.Must(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, b []byte) {
		r, err := parseRecord(b)
		if err != nil {
			if !errors.Is(err, ErrUnavailable) {
				t.Fatal(err)
			}
			return
		}
		if again, err := p.decodeRecord(node, p.encodeRecord(node, r)); err != nil || !reflect.DeepEqual(again, r) || r.outputs > len(r.items) {
			t.Fatalf("%+v came back as %+v (%v)", r, again, err)
		}
	})
}
