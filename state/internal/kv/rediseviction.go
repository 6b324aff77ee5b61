package kv

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"
)

// EvictionPolicy returns the policy by which a master of a Redis back end drops keys
// when it is full. It returns "" if none does, or if none will say.
func EvictionPolicy(ctx context.Context, b Backend) (string, error) {
	r, ok := b.(remote)
	if !ok {
		return "", nil
	}
	masters, err := r.masters(ctx)
	for _, master := range masters {
		limit, policy, askErr := memorySettings(ctx, master)
		if limit != "" && limit != "0" && policy != "" && policy != "noeviction" {
			return policy, nil
		}
		if _, refused := errors.AsType[redis.Error](askErr); !refused {
			err = cmp.Or(err, askErr)
		}
	}
	return "", err
}

// memorySettings asks INFO first, because managed services often bar CONFIG.
func memorySettings(ctx context.Context, master redis.UniversalClient) (limit, policy string, err error) {
	info := map[string]string{}
	for line := range strings.Lines(master.Info(ctx, "memory").Val()) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	limit, policy = info["maxmemory"], info["maxmemory_policy"]
	if limit != "" && policy != "" {
		return limit, policy, nil
	}
	config, err := master.ConfigGet(ctx, "maxmemory*").Result()
	return config["maxmemory"], config["maxmemory-policy"], err
}
