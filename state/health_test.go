package state

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/state/internal/kv"
)

func TestRedisThatRefusesWrites(t *testing.T) {
	t.Parallel()
	commands := func(script string) func(*testkit.Redis) {
		return func(r *testkit.Redis) {
			for command := range strings.SplitSeq(script, ";") {
				r.CLI(strings.Fields(command)...)
			}
		}
	}
	_, absentMaster, _ := strings.Cut(testkit.FreeAddr(t), ":")
	failSnapshot := func(r *testkit.Redis) {
		testkit.Must(t, os.Mkdir(filepath.Join(r.Dir, "dump.rdb"), 0o700))
		r.CLI("bgsave")
		r.CLI("config", "set", "save", "3600 1")
		r.Await("rdb_last_bgsave_status:err", "info", "persistence")
	}
	for code, fault := range map[string]struct{ begin, end func(*testkit.Redis) }{
		"OOM":        {commands("config set maxmemory 1"), commands("config set maxmemory 0")},
		"READONLY":   {commands("replicaof 127.0.0.1 " + absentMaster), commands("replicaof no one")},
		"NOREPLICAS": {commands("config set min-replicas-to-write 1"), commands("config set min-replicas-to-write 0")},
		"MISCONF":    {failSnapshot, commands("config set stop-writes-on-bgsave-error no")},
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			redis := testkit.NewRedis(t)
			log, err := os.Create(filepath.Join(t.TempDir(), "log"))
			testkit.Must(t, err)
			t.Cleanup(func() { _ = log.Close() })
			logged := func(words string) int {
				text, _ := os.ReadFile(log.Name())
				return strings.Count(string(text), words)
			}
			r := open(t, redis.URL, Options{Logger: slog.New(slog.NewTextHandler(log, nil))})
			id := r.turn(Turn{}, "a")

			fault.begin(redis)
			testkit.Eventually(t, "the idle store notices", r.writesFail)
			r.wantErr(kv.ErrFull, r.Ping(t.Context()))
			if r.status(id) != Finished || !r.writesFail() {
				t.Error("a read must work, and must not end the outage")
			}
			r.wantErr(ErrUnavailable, r.checkWritable(t.Context()))

			fault.end(redis)
			testkit.Must(t, r.checkWritable(t.Context()))
			r.noteFailure(kv.ErrFull) // a relapse is part of the same outage
			testkit.Eventually(t, "the idle store recovers", func() bool { return logged("answers again") > 0 })
			if r.writesFail() || logged("is unavailable") != 1 || logged(code) != 1 || logged("answers again") != 1 {
				t.Error("the log must tell of one outage, with its cause")
			}
		})
	}
}

func TestDeletingFromAFullRedis(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	r := open(t, redis.URL, Options{})
	parent := r.turn(Turn{}, "a")
	child, conversation := r.turn(Turn{Parent: parent}, "b"), r.newConversation("x", "y")
	redis.CLI("config", "set", "maxmemory", "1")

	r = r.replica() // a replica can start while Redis is full
	for _, turn := range []Turn{{}, {Parent: child}, {Conversation: conversation}} {
		r.wantBegin(ErrUnavailable, turn)
	}
	entries, _, err := r.ConversationPage(t.Context(), r.tenant, conversation, Page{})
	testkit.Must(t, err)
	_, err = r.DeleteConversationItem(t.Context(), r.tenant, conversation, entries[0].ID)
	testkit.Must(t, err)
	testkit.Must(t, r.DeleteConversation(t.Context(), r.tenant, conversation))
	testkit.Must(t, r.Delete(t.Context(), r.tenant, parent))
	testkit.Must(t, r.Delete(t.Context(), r.tenant, child))
	if keys := redis.CLI("keys", "*"); keys != "" {
		t.Errorf("these keys are left: %s", keys)
	}
}
