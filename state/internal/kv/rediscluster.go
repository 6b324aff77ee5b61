package kv

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

func newCluster(plain string) (redis.UniversalClient, error) {
	o, err := redis.ParseClusterURL(plain)
	if err != nil {
		return nil, errBadURL
	}
	o.ContextTimeoutEnabled, o.DialerRetries = true, 1
	setTimeouts(&o.DialTimeout, &o.ReadTimeout, &o.WriteTimeout)
	setPool(&o.PoolSize, &o.ConnMaxIdleTime)
	o.Dialer = nodeDialer(o.TLSConfig, o.Addrs)

	cluster := redis.NewClusterClient(o)
	cluster.OnNewNode(func(node *redis.Client) { node.AddHook(commandHook(boundLookups)) })
	// A master that is dead or frozen cannot redirect us to its successor, and
	// go-redis would keep its map of slots for a minute.
	cluster.AddHook(afterFailure(func() { cluster.ReloadState(context.Background()) }))
	return cluster, nil
}

// boundLookups gives a deadline to the commands that go-redis sends by itself,
// such as the one that reloads the map. Ours all have one.
func boundLookups(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
	if _, ok := ctx.Deadline(); ok {
		return next(ctx, cmd)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return next(ctx, cmd)
}

// probeKeys returns a key for each master, since one can be full or away alone.
func probeKeys(ctx context.Context, client redis.UniversalClient) ([]string, error) {
	const (
		prefix = "statefuld:1:ping"
		// candidates is enough to meet each of a hundred masters. Trying one needs no I/O.
		candidates = 1024
	)
	cluster, ok := client.(*redis.ClusterClient)
	if !ok {
		return []string{prefix}, nil
	}
	keys := map[*redis.Client]string{}
	for i := range candidates {
		key := prefix + strconv.Itoa(i)
		master, err := cluster.MasterForKey(ctx, key)
		if err != nil {
			cluster.ReloadState(ctx)
			return nil, err
		}
		keys[master] = key
	}
	return slices.Collect(maps.Values(keys)), nil
}
