package kv

import (
	"context"
	"strings"
	"time"
)

// localPage is the most fields in a page. A page also ends once it is past WalkBytes.
const localPage = 256

func (l local) Keys(ctx context.Context, prefix string, visit func(string) error) error {
	var keys []string
	err := l.view(ctx, func(t table) error {
		for _, key := range t.keys() {
			if strings.HasPrefix(key, prefix) && !expired(t, key) {
				keys = append(keys, key)
			}
		}
		return nil
	})
	for i := 0; err == nil && i < len(keys); i++ {
		err = visit(keys[i])
	}
	return err
}

// Fields uses the name of a page's first field as its cursor.
func (l local) Fields(ctx context.Context, key, prefix, cursor string) ([]Pair, string, error) {
	var page []Pair
	var next string
	err := l.view(ctx, func(t table) error {
		if expired(t, key) {
			return nil
		}
		size := 0
		for field := range t.fields(key, max(prefix, cursor)) {
			switch {
			case !strings.HasPrefix(field, prefix):
				return nil
			case len(page) == localPage || size >= WalkBytes:
				next = field
				return nil
			case field != expiresField:
				value := l.own(t.get(key, field))
				page, size = append(page, Pair{field, value}), size+len(value)
			}
		}
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	return page, next, nil
}

func (l local) Life(ctx context.Context, key string) (time.Duration, bool, error) {
	var life time.Duration
	var exists bool
	err := l.view(ctx, func(t table) error {
		for range t.fields(key, "") {
			life, exists = lifeOf(t, key), !expired(t, key)
			break
		}
		return nil
	})
	if err != nil {
		return 0, false, err
	}
	return life, exists, nil
}

// lifeOf returns zero only for a hash that has no deadline.
func lifeOf(t table, key string) time.Duration {
	deadline := number(t.get(key, expiresField))
	if deadline == 0 {
		return 0
	}
	return max(time.Until(time.UnixMilli(deadline)), time.Millisecond)
}
