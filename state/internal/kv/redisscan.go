package kv

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// Redis cannot bound a page by its bytes, and a field can be large, so few are asked for.
const keysInPage, fieldsInPage = 1000, 16

// masters returns a client for each server that takes writes.
func (r remote) masters(ctx context.Context) ([]redis.UniversalClient, error) {
	cluster, ok := r.client.(*redis.ClusterClient)
	if !ok {
		return []redis.UniversalClient{r.client}, nil
	}
	var mu sync.Mutex
	var masters []redis.UniversalClient
	err := cluster.ForEachMaster(ctx, func(_ context.Context, master *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		masters = append(masters, master)
		return nil
	})
	return masters, err
}

// Keys takes a prefix that has none of the characters of a glob, as does Fields.
func (r remote) Keys(ctx context.Context, prefix string, visit func(string) error) error {
	masters, err := r.masters(ctx)
	for i := 0; err == nil && i < len(masters); i++ {
		err = scanKeys(ctx, masters[i], prefix, visit)
	}
	return err
}

func scanKeys(ctx context.Context, master redis.UniversalClient, prefix string, visit func(string) error) error {
	for cursor := uint64(0); ; {
		bounded, cancel := context.WithTimeout(ctx, socketTimeout)
		keys, next, err := master.Scan(bounded, cursor, prefix+"*", keysInPage).Result()
		cancel()
		for i := 0; err == nil && i < len(keys); i++ {
			err = visit(keys[i])
		}
		if err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}

func (r remote) Fields(ctx context.Context, key, prefix, cursor string) ([]Pair, string, error) {
	at, _ := strconv.ParseUint(cursor, 10, 64) // "" is zero
	reply, next, err := r.client.HScan(ctx, key, at, prefix+"*", fieldsInPage).Result()
	var page []Pair
	for pair := range slices.Chunk(reply, 2) {
		page = append(page, Pair{pair[0], []byte(pair[1])})
	}
	// Redis may repeat a field, and callers count those of a page.
	slices.SortFunc(page, func(a, b Pair) int { return cmp.Compare(a.Field, b.Field) })
	page = slices.CompactFunc(page, func(a, b Pair) bool { return a.Field == b.Field })
	if next == 0 {
		return page, "", err
	}
	return page, strconv.FormatUint(next, 10), err
}

func (r remote) Life(ctx context.Context, key string) (time.Duration, bool, error) {
	const endless, absent = -1, -2
	life, err := r.client.PTTL(ctx, key).Result()
	if err != nil || life == endless || life == absent {
		return 0, life == endless, err
	}
	return max(life, time.Millisecond), true, nil
}
