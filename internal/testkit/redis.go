package testkit

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Redis is a real redis-server, whose data survives Kill and Start.
type Redis struct {
	*Process
	URL      string
	cliFlags []string
}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

// NewRedis starts a server with further flags.
func NewRedis(t testing.TB, flags ...string) *Redis {
	t.Helper()
	addr := FreeAddr(t)
	argv := []string{
		Program(t, "redis-server"), "--bind", "127.0.0.1", "--port", portOf(addr),
		"--save", "", "--appendonly", "yes", "--appendfsync", "no", "--repl-diskless-sync-delay", "0",
		"--auto-aof-rewrite-percentage", "0", // a rewrite would replace the file that Checkpoint measures
	}
	r := &Redis{Process: NewProcess(t, addr, append(argv, flags...)...).Start(), URL: "redis://" + addr}
	if i := slices.Index(flags, "--requirepass"); i >= 0 {
		r.cliFlags = []string{"--no-auth-warning", "-a", flags[i+1]}
	}
	return r
}

// CLI runs a command with redis-cli.
func (r *Redis) CLI(args ...string) string {
	r.t.Helper()
	argv := slices.Concat([]string{"-h", "127.0.0.1", "-p", portOf(r.Addr)}, r.cliFlags, args)
	out, err := exec.CommandContext(context.Background(), Program(r.t, "redis-cli"), argv...).CombinedOutput()
	if err != nil {
		r.t.Fatalf("redis-cli %v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Checkpoint returns a function that crashes Redis, and starts it again without what
// was written since the checkpoint. That is what appendfsync everysec allows, and
// what a failover to a replica that lags does.
func (r *Redis) Checkpoint() (crashBack func()) {
	r.t.Helper()
	// Redis appends a write to this file before it replies, and drops a torn last write when it loads the file.
	files, err := filepath.Glob(filepath.Join(r.Dir, "appendonlydir", "*.incr.aof"))
	if err != nil || len(files) != 1 {
		r.t.Fatalf("want one append-only file, got %v (%v)", files, err)
	}
	info, err := os.Stat(files[0])
	Must(r.t, err)
	return func() {
		r.t.Helper()
		r.Kill()
		Must(r.t, os.Truncate(files[0], info.Size()))
		r.Start()
		r.AwaitLoaded()
	}
}

// AwaitLoaded waits until a Redis that was started again has loaded its data.
func (r *Redis) AwaitLoaded() {
	r.t.Helper()
	Eventually(r.t, "Redis has loaded its data", func() bool { return r.CLI("ping") == "PONG" })
}

// NewCluster starts three masters with a password, and returns their URL.
func NewCluster(t testing.TB) string {
	t.Helper()
	var nodes []*Redis
	var addrs []string
	for range 3 {
		node := NewRedis(t, "--cluster-enabled", "yes", "--cluster-port", portOf(FreeAddr(t)), "--requirepass", "p@ss")
		nodes, addrs = append(nodes, node), append(addrs, node.Addr)
	}
	nodes[0].CLI(slices.Concat([]string{"--cluster", "create"}, addrs, []string{"--cluster-yes"})...)
	for _, node := range nodes {
		Eventually(t, "the cluster is up", func() bool { return strings.Contains(node.CLI("cluster", "info"), "cluster_state:ok") })
	}
	return "redis+cluster://:p%40ss@" + strings.Join(addrs, ",")
}

// Sentinel is a master, a replica and a sentinel, all with one password.
type Sentinel struct {
	URL                      string
	master, replica, watcher *Redis
}

// NewSentinel starts them, and waits until a failover is possible.
func NewSentinel(t testing.TB) *Sentinel {
	t.Helper()
	auth := []string{"--requirepass", "secret", "--masterauth", "secret"}
	s := &Sentinel{master: NewRedis(t, auth...)}
	s.replica = NewRedis(t, append(auth, "--replicaof", "127.0.0.1", portOf(s.master.Addr))...)
	Eventually(t, "the replica is in step", func() bool { return strings.Contains(s.master.CLI("info", "replication"), "state=online") })

	addr, config := FreeAddr(t), filepath.Join(t.TempDir(), "sentinel.conf")
	Must(t, os.WriteFile(config, fmt.Appendf(nil, "bind 127.0.0.1\nport %s\nrequirepass secret\nsentinel monitor main 127.0.0.1 %s 1\n"+
		"sentinel auth-pass main secret\nsentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 3000\n",
		portOf(addr), portOf(s.master.Addr)), 0o600))
	s.watcher = &Redis{Process: NewProcess(t, addr, Program(t, "redis-server"), config, "--sentinel").Start(), cliFlags: s.master.cliFlags}
	Eventually(t, "the sentinel knows the replica", func() bool {
		return strings.Contains(s.watcher.CLI("sentinel", "replicas", "main"), "master-link-status\nok")
	})
	s.URL = "redis+sentinel://:secret@" + addr + "?master_name=main"
	return s
}

// Failover kills the master once the replica has all of its data, and waits for the replica to take over.
func (s *Sentinel) Failover(t testing.TB) {
	t.Helper()
	s.master.CLI("set", "last-write", "1")
	Eventually(t, "the replica has caught up", func() bool { return s.replica.CLI("get", "last-write") == "1" })
	s.master.Kill()
	Eventually(t, "the replica is master", func() bool {
		return strings.HasSuffix(s.watcher.CLI("sentinel", "get-master-addr-by-name", "main"), portOf(s.replica.Addr))
	})
}
