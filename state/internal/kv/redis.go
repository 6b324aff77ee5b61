package kv

import (
	"cmp"
	"context"
	"crypto/tls"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

var (
	//go:embed apply.lua
	applySource string
	//go:embed walk.lua
	walkSource string

	applyScript, walkScript = redis.NewScript(applySource), redis.NewScript(walkSource)
)

// OpenRedis returns a back end on the Redis, Cluster or Sentinel that a URL names.
// It does not connect yet.
func OpenRedis(url string) (Backend, error) {
	client, err := newRedisClient(url)
	if err != nil {
		return nil, err
	}
	return remote{client}, nil
}

// largeRecord is the size above which a record is not passed through Lua.
const largeRecord = 1 << 20

type remote struct{ client redis.UniversalClient }

func (r remote) Get(ctx context.Context, key string, fields ...string) ([][]byte, error) {
	return asBytes(r.client.HMGet(ctx, key, fields...).Result())
}

func (r remote) Walk(ctx context.Context, key, node string, limit int) ([][]byte, error) {
	var records [][]byte
	for budget := WalkBytes; len(records) < limit && budget > 0 && node != NoLink; {
		found, err := asBytes(walkScript.Run(ctx, r.client, []string{key}, node, limit-len(records), budget, largeRecord).Slice())
		if err != nil {
			return nil, err
		}
		stoppedAtLarge := len(found) > 0 && found[len(found)-1] == nil
		for _, record := range found {
			if record == nil {
				record, err = r.client.HGet(ctx, key, RecordPrefix+node).Bytes()
			}
			if err != nil && !errors.Is(err, redis.Nil) {
				return nil, err
			}
			if len(record) < LinkEnd { // it has gone since the script saw it
				return records, nil
			}
			records, budget, node = append(records, record), budget-len(record), string(record[LinkStart:LinkEnd])
		}
		if !stoppedAtLarge {
			break
		}
	}
	return records, nil
}

// asBytes converts the strings of a reply, and leaves nil for anything else.
func asBytes(reply []any, err error) ([][]byte, error) {
	values := make([][]byte, len(reply))
	for i, value := range reply {
		if s, ok := value.(string); ok {
			values[i] = []byte(s)
		}
	}
	return values, err
}

func (r remote) Apply(ctx context.Context, key string, c Change) error {
	args := []any{len(c.If)}
	for _, guard := range c.If {
		args = append(args, guard.Field, guard.test, guard.value)
	}
	args = append(args, len(c.Set))
	for _, pair := range c.Set {
		args = append(args, pair.Field, pair.Value)
	}
	args = append(args, len(c.Delete))
	for _, field := range c.Delete {
		args = append(args, field)
	}
	args = append(args, len(c.Add))
	for _, counter := range c.Add {
		args = append(args, counter.Field, counter.N)
	}
	failed, err := applyScript.Run(ctx, r.client, []string{key}, append(args, c.TTL.Milliseconds(), c.Drop, c.Merge, c.Overdraw)...).Text()
	switch {
	case refusesWrites(err):
		return fmt.Errorf("%w: %w", ErrFull, err)
	case err == nil && failed != "":
		return &Conflict{failed}
	}
	return err
}

// writeRefusal matches the codes of a Redis that is full, is a replica, cannot save
// to its disk, or lacks replicas. Before Redis 7, a script's error has them in its middle.
var writeRefusal = regexp.MustCompile(`\b(OOM|READONLY|MISCONF|NOREPLICAS) `)

func refusesWrites(err error) bool { return err != nil && writeRefusal.MatchString(err.Error()) }

// Sweep has nothing to do: Redis expires keys by itself.
func (r remote) Sweep(context.Context) error { return nil }

// Ping makes a real write on each master, and leaves nothing behind.
func (r remote) Ping(ctx context.Context) error {
	keys, err := probeKeys(ctx, r.client)
	if err != nil {
		return err
	}
	probe := Change{Set: []Pair{{"ping", []byte("1")}}, Drop: true}
	errs := make([]error, len(keys))
	var probes sync.WaitGroup
	for i, key := range keys {
		probes.Go(func() { errs[i] = r.Apply(ctx, key, probe) })
	}
	probes.Wait()
	return cmp.Or(errs...)
}

func (r remote) Close() error { return r.client.Close() }

// Misconfigured reports whether an error of Ping will last until someone changes
// the URL or the server, unlike that of a Redis that is only away.
func Misconfigured(err error) bool {
	if err == nil || errors.Is(err, ErrFull) {
		return false
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return true
	}
	for _, words := range []string{"NOAUTH", "WRONGPASS", "NOPERM", "MOVED", "ERR "} {
		if strings.Contains(err.Error(), words) && !strings.Contains(err.Error(), "max number of clients") {
			return true
		}
	}
	return false
}
