package state

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

var newFixture = flag.String("new-fixture", "", "write a fixture of the current format to this absolute path, which must not exist")

// fixtureIDs names what is in a fixture's store.
type fixtureIDs struct {
	Deleted, Left, Right, Background, Cancelled, Large, Conversation, Item string

	// Only some fixtures have these.
	Replayed                   string `json:",omitzero"` // a run whose log was given a long life
	Sealed, UsageDay           string `json:",omitzero"` // a response with seals in it, and a day that has usage
	Moving, MovingConversation string `json:",omitzero"` // claimed by a move from the tenant "moving", which was cut short
}

func readFixtureIDs(t *testing.T, path string) (ids fixtureIDs) {
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal(text, &ids))
	return ids
}

// Every format that has been released must open, whole, for good. Never rewrite a fixture.
// Those whose names end in a commit were written by the code of that release.
func TestReleasedFormats(t *testing.T) {
	if *newFixture != "" {
		writeFixtures(t, *newFixture)
	}
	folders, err := filepath.Glob("testdata/format*")
	if err != nil || len(folders) < 4 {
		t.Fatalf("each release and format needs a fixture; there are %v (%v)", folders, err)
	}
	for _, folder := range folders {
		dir := t.TempDir()
		testkit.Must(t, os.CopyFS(dir, os.DirFS(folder)))
		t.Run(folder+"/file", func(t *testing.T) {
			checkFixture(open(t, filepath.Join(dir, "state.db"), Options{}), readFixtureIDs(t, filepath.Join(dir, "file.json")))
		})
		t.Run(folder+"/redis", func(t *testing.T) {
			r := open(t, testkit.NewRedis(t, "--dir", dir, "--appendonly", "no").URL, Options{})
			testkit.Eventually(t, "Redis has loaded", func() bool { return r.Ping(t.Context()) == nil })
			checkFixture(r, readFixtureIDs(t, filepath.Join(dir, "redis.json")))
		})
	}
}

func checkFixture(r *rig, ids fixtureIDs) {
	r.tenant = "fixture"
	r.wantBegin(ErrNotFound, Turn{Parent: ids.Deleted})
	r.wantContext(Turn{Parent: r.turn(Turn{Parent: ids.Left}, "new")}, "a A l L new NEW")
	r.wantContext(Turn{Parent: ids.Background}, "a A r R b B")
	r.wantContext(Turn{Parent: ids.Large}, largeText+" "+strings.ToUpper(largeText))
	r.turn(Turn{Conversation: ids.Conversation}, "new")
	r.wantContext(Turn{Conversation: ids.Conversation}, "keep c C new NEW")
	got, err := r.Get(r.Context(), r.tenant, ids.Right)
	if err != nil || string(got.Response)+string(got.Settings) != `{"n":1}{"model":"m"}` || !slices.Equal(texts(got.Output), []string{"R"}) {
		r.Errorf("got %+v, %v", got, err)
	}
	if item, err := r.Item(r.Context(), r.tenant, ids.Item); err != nil || texts([]Item{item})[0] != "keep" || r.status(ids.Cancelled) != Cancelled {
		r.Errorf("item %s (%v); the cancelled run is %q", item.JSON, err, r.status(ids.Cancelled))
	}
	r.wantContext(Turn{Parent: ids.Cancelled}, "b")
	if ids.Replayed != "" {
		if log, err := r.followed(ids.Replayed); err != nil || log != "0 1 2" {
			r.Errorf("the log is %q (%v)", log, err)
		}
	}
	if ids.Sealed != "" {
		checkSealsAndUsage(r, ids)
	}
	if ids.Moving != "" {
		_, left, err := r.MoveTenant(r.Context(), "moving", r.tenant)
		if err != nil || !left.IsZero() {
			r.Errorf("the move left %+v (%v)", left, err)
		}
		r.wantContext(Turn{Parent: ids.Moving}, "m M n N")
		r.wantContext(Turn{Conversation: ids.MovingConversation}, "o O")
	}
}

var (
	fixtureMark   = seal.Data{Field: "reasoning", Origin: "0123456789abcdef", Text: []string{"thought"}}
	fixtureWindow = seal.Window{Summary: "summary", Standing: []byte("[1]"), Kept: []byte("[2]"), Spent: 3}
	fixturePage   = ledger.Page{Revision: "revision", Rows: []byte("rows"), Batch: 7}
)

func checkSealsAndUsage(r *rig, ids fixtureIDs) {
	got, err := r.Get(r.Context(), r.tenant, ids.Sealed)
	testkit.Must(r, err)
	mark, markErr := seal.Open(got.Output[0].JSON.Get("encrypted_content"))
	window, windowErr := seal.OpenWindow(got.Output[1].JSON.Get("encrypted_content"))
	page, err := r.Ledger().Read(r.Context(), ledger.Day(ids.UsageDay), "writer")
	testkit.Must(r, errors.Join(markErr, windowErr, err))
	if !reflect.DeepEqual([]any{mark, window, page}, []any{&fixtureMark, &fixtureWindow, fixturePage}) {
		r.Errorf("got %+v, %+v and %+v", mark, window, page)
	}
}

func writeFixtures(t *testing.T, dir string) {
	testkit.Must(t, os.Mkdir(dir, 0o750))
	redis := testkit.NewRedis(t, "--dir", dir, "--appendonly", "no")
	for name, url := range map[string]string{"file": filepath.Join(dir, "state.db"), "redis": redis.URL} {
		r := open(t, url, Options{Retention: 200 * 365 * 24 * time.Hour})
		r.tenant = "fixture"
		text, err := json.MarshalIndent(addLastingParts(r, fill(r)), "", "  ")
		testkit.Must(t, err)
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name+".json"), append(text, '\n'), 0o600))
	}
	redis.CLI("save")
}

func fill(r *rig) (ids fixtureIDs) {
	ids.Deleted, ids.Conversation = r.turn(Turn{}, "a"), r.newConversation()
	ids.Left, ids.Right = r.turn(Turn{Parent: ids.Deleted}, "l"), r.turn(Turn{Parent: ids.Deleted}, "r")
	testkit.Must(r, r.Delete(r.Context(), r.tenant, ids.Deleted))

	finished, _ := r.start(Turn{Parent: ids.Right})
	cancelled, _ := r.start(Turn{})
	ids.Background, ids.Cancelled = finished.ID(), cancelled.ID()
	testkit.Must(r, finished.Log(r.Context(), [][]byte{[]byte("1"), []byte("2")}))
	testkit.Must(r, finished.Commit(r.Context(), exchange("b")))
	testkit.Must(r, r.Cancel(r.Context(), r.tenant, ids.Cancelled))
	finished.Close()
	cancelled.Close()

	added, err := r.AddConversationItems(r.Context(), r.tenant, ids.Conversation, items("drop", "keep"))
	testkit.Must(r, err)
	_, err = r.DeleteConversationItem(r.Context(), r.tenant, ids.Conversation, added[0].ID)
	testkit.Must(r, err)
	ids.Item = added[1].ID
	r.turn(Turn{Conversation: ids.Conversation}, "c")
	ids.Large = r.turn(Turn{}, largeText)
	return ids
}

// addLastingParts adds what only a fixture needs: a log that does not expire, seals and usage.
func addLastingParts(r *rig, ids fixtureIDs) fixtureIDs {
	ids.Replayed = ids.Background
	run, _ := wire.ParseID(ids.Replayed)
	testkit.Must(r, r.apply(r.Context(), logKey(placeOf(r.tenant, run).key, run.Node), kv.Change{TTL: r.opts.Retention}))
	sealed := r.begin(Turn{})
	ids.Sealed, ids.UsageDay = sealed.ID(), "2200-01-01"
	testkit.Must(r, sealed.Commit(r.Context(), Record{Output: []Item{
		{JSON: fmt.Appendf(nil, `{"type":"reasoning","encrypted_content":%q}`, fixtureMark)},
		{JSON: fmt.Appendf(nil, `{"type":"compaction","encrypted_content":%q}`, fixtureWindow)},
	}}))
	testkit.Must(r, r.Ledger().Replace(r.Context(), ledger.Day(ids.UsageDay), "writer", "", fixturePage, r.opts.Retention))
	return ids
}

// largeText is stored in the way that a file keeps large values, unless it is compressed.
var largeText = strings.Repeat("x", 9000)
