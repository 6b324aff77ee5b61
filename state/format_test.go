package state

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

var newFixture = flag.String("new-fixture", "", "write a fixture of the current format to this absolute path, which must not exist")

// fixtureIDs names what is in a fixture's store.
type fixtureIDs struct{ Deleted, Left, Right, Background, Cancelled, Large, Conversation, Item string }

// Every format that has been released must open, whole, for good. Never rewrite a fixture.
func TestReleasedFormats(t *testing.T) {
	if *newFixture != "" {
		writeFixtures(t, *newFixture)
	}
	folders, err := filepath.Glob("testdata/format*")
	if err != nil || len(folders) < 1 {
		t.Fatalf("each format needs a fixture; there are %v (%v)", folders, err)
	}
	for _, folder := range folders {
		dir := t.TempDir()
		testkit.Must(t, os.CopyFS(dir, os.DirFS(folder)))
		t.Run(folder+"/file", func(t *testing.T) {
			checkFixture(open(t, filepath.Join(dir, "state.db"), Options{}), filepath.Join(dir, "file.json"))
		})
		t.Run(folder+"/redis", func(t *testing.T) {
			r := open(t, testkit.NewRedis(t, "--dir", dir, "--appendonly", "no").URL, Options{})
			testkit.Eventually(t, "Redis has loaded", func() bool { return r.Ping(t.Context()) == nil })
			checkFixture(r, filepath.Join(dir, "redis.json"))
		})
	}
}

func checkFixture(r *rig, idFile string) {
	var ids fixtureIDs
	text, err := os.ReadFile(idFile)
	testkit.Must(r, err)
	testkit.Must(r, json.Unmarshal(text, &ids))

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
}

func writeFixtures(t *testing.T, dir string) {
	testkit.Must(t, os.Mkdir(dir, 0o750))
	redis := testkit.NewRedis(t, "--dir", dir, "--appendonly", "no")
	for name, url := range map[string]string{"file": filepath.Join(dir, "state.db"), "redis": redis.URL} {
		r := open(t, url, Options{Retention: 200 * 365 * 24 * time.Hour})
		r.tenant = "fixture"
		text, err := json.MarshalIndent(fill(r), "", "  ")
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

// largeText is stored in the way that a file keeps large values.
var largeText = strings.Repeat("x", 9000)
