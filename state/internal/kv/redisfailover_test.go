package kv

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

func openRedis(t *testing.T, url string) Backend {
	t.Helper()
	b, err := OpenRedis(url)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

// probe is Ping with the deadline that a store gives it.
func probe(t *testing.T, b Backend) error {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	return b.Ping(ctx)
}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

// awaitRecovery fails if the client needs the minute that go-redis would take.
func awaitRecovery(t *testing.T, b Backend) {
	t.Helper()
	promoted := time.Now()
	testkit.Eventually(t, "the new master takes writes", func() bool { return probe(t, b) == nil })
	t.Logf("writes worked %v after the promotion", time.Since(promoted))
}

func TestClusterFailover(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*testkit.Process){"killed": (*testkit.Process).Kill, "frozen": (*testkit.Process).Freeze} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			masters := testkit.NewClusterNodes(t)
			replica := testkit.AddClusterReplica(t, masters)
			b := openRedis(t, "redis+cluster://"+masters[0].Addr)
			testkit.Must(t, probe(t, b))

			masters[1].CLI("config", "set", "maxmemory", "1")
			if err := probe(t, b); !errors.Is(err, ErrFull) {
				t.Errorf("with one master full, the probe gave %v", err)
			}
			masters[1].CLI("config", "set", "maxmemory", "0")

			fail(masters[0].Process)
			testkit.Eventually(t, "the replica is promoted", func() bool {
				_ = probe(t, b) // traffic goes on through the outage
				return strings.HasPrefix(replica.CLI("role"), "master")
			})
			awaitRecovery(t, b)
		})
	}
}

func TestSentinelFreezesWithItsMaster(t *testing.T) {
	t.Parallel()
	master := testkit.NewRedis(t)
	replica := testkit.NewRedis(t, "--replicaof", "127.0.0.1", portOf(master.Addr))
	master.Await("state=online", "info", "replication")
	inUse, other := testkit.NewWatcher(t, master.Addr), testkit.NewWatcher(t, master.Addr)
	inUse.Await(portOf(other.Addr), "sentinel", "sentinels", "main")
	other.Await("master-link-status\nok", "sentinel", "replicas", "main")
	b := openRedis(t, "redis+sentinel://"+inUse.Addr+"?master_name=main")
	testkit.Must(t, probe(t, b))
	fillPool(t, b, master, 40)

	inUse.Freeze()
	master.Freeze()
	other.Await("OK", "sentinel", "failover", "main")
	other.Await(portOf(replica.Addr), "sentinel", "get-master-addr-by-name", "main")
	awaitRecovery(t, b)
}

// fillPool has n calls wait for the server at once, each on its own connection.
func fillPool(t *testing.T, b Backend, server *testkit.Redis, n int) {
	t.Helper()
	server.CLI("client", "pause", "30000", "write")
	var calls sync.WaitGroup
	defer calls.Wait()
	defer server.CLI("client", "unpause")
	for range n {
		calls.Go(func() {
			if err := b.Ping(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	// The pause also blocks the greetings that sentinels publish, so there may be more than n.
	testkit.Eventually(t, "the calls are blocked", func() bool { return strings.Count(server.CLI("client", "list"), " flags=b ") >= n })
}

func TestSlowCallsDoNotStarveOthers(t *testing.T) {
	t.Parallel()
	server := testkit.NewRedis(t)
	b := openRedis(t, server.URL)
	testkit.Must(t, probe(t, b))
	fillPool(t, b, server, 200)
}
