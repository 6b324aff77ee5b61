package resource

import (
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/state"
)

func openRedis(t *testing.T, redis *testkit.Redis) *state.Store {
	t.Helper()
	store, err := state.Open(t.Context(), redis.URL, state.Options{})
	testkit.Must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// A follower sees a cancellation that the store then loses, and the run completes
// while the follower is still sending the first part of the log.
func TestReplayDoesNotCompleteWithAPartOfItsEvents(t *testing.T) {
	ctx := t.Context()
	ownersRedis, followersRedis := testkit.NewRedis(t), testkit.NewRedis(t)
	owner, follower := openRedis(t, ownersRedis), Tenant{Store: openRedis(t, followersRedis)}
	// The follower's Redis is a copy, so what is written there is lost at the next copying.
	copyStore := func() {
		const script = `for _, key in ipairs(redis.call('keys', '*')) do
			redis.call('migrate', '127.0.0.1', ARGV[1], key, 0, 30000, 'copy', 'replace') end`
		_, port, _ := strings.Cut(followersRedis.Addr, ":")
		ownersRedis.CLI("eval", script, "0", port)
	}

	run, err := owner.Begin(ctx, state.Turn{})
	testkit.Must(t, err)
	defer run.Close()
	record := func(status string) state.Record {
		response := rawjson.Object{rawjson.Text("id", run.ID()), rawjson.Text("status", status), rawjson.Field("background", rawjson.Value("true"))}
		return state.Record{Response: response.Raw(), Settings: []byte(`{"model":"m"}`)}
	}
	_, err = run.Start(ctx, record("in_progress"), [][]byte{[]byte(`{"delta":"first"}`)})
	testkit.Must(t, err)
	copyStore()
	_, err = follower.Cancel(ctx, run.ID())
	testkit.Must(t, err)

	var turn testkit.Turn
	testkit.Must(t, follower.Replay(ctx, run.ID(), -1, func(events [][]byte) error {
		if len(turn) == 0 {
			testkit.Must(t, run.Log(ctx, [][]byte{[]byte(`{"delta":"second"}`)}))
			testkit.Must(t, run.Commit(ctx, record("completed")))
			copyStore()
		}
		turn.Add(events...)
		return nil
	}))
	if last := turn.Last(); last.Get("type").Str() != "response.failed" || last.Get("response", "status").Str() != "cancelled" {
		t.Errorf("the replay should end with the cancellation that it saw: %s", turn)
	}

	turn = nil
	testkit.Must(t, follower.Replay(ctx, run.ID(), -1, func(events [][]byte) error {
		turn.Add(events...)
		return nil
	}))
	if len(turn) != 3 || turn.Last().Get("type").Str() != "response.completed" {
		t.Errorf("a later replay should be whole: %s", turn)
	}
}
