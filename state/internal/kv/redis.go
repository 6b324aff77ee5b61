package kv

import (
	"context"
	"crypto/tls"
	_ "embed"
	"errors"
	"strings"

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

type remote struct{ client redis.UniversalClient }

func (r remote) Get(ctx context.Context, key string, fields ...string) ([][]byte, error) {
	return asBytes(r.client.HMGet(ctx, key, fields...).Result())
}

func (r remote) Walk(ctx context.Context, key, node string, limit int) ([][]byte, error) {
	return asBytes(walkScript.Run(ctx, r.client, []string{key}, node, limit, WalkBytes).Slice())
}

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
		args = append(args, guard.Field, guard.test)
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
	failed, err := applyScript.Run(ctx, r.client, []string{key}, append(args, c.TTL.Milliseconds(), c.Drop)...).Text()
	if err == nil && failed != "" {
		return &Conflict{failed}
	}
	return err
}

// Sweep has nothing to do: Redis expires keys by itself.
func (r remote) Sweep(context.Context) error { return nil }

// Ping makes a real write, which leaves nothing behind.
func (r remote) Ping(ctx context.Context) error {
	return r.Apply(ctx, "statefuld:1:ping", Change{Set: []Pair{{"ping", []byte("1")}}, Drop: true})
}

func (r remote) Close() error { return r.client.Close() }

// Misconfigured reports whether an error of Ping will last until someone changes
// the URL or the server, unlike that of a Redis that is only away.
func Misconfigured(err error) bool {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return true
	}
	for _, words := range []string{"NOAUTH", "WRONGPASS", "NOPERM", "MOVED", "ERR "} {
		if err != nil && strings.Contains(err.Error(), words) && !strings.Contains(err.Error(), "max number of clients") {
			return true
		}
	}
	return false
}
