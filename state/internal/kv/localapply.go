package kv

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"
)

func (l local) Apply(ctx context.Context, key string, c Change) error {
	size := c.Size()
	err := l.apply(ctx, key, c, demand{size: size, frees: size == 0 || c.Drop})
	if errors.Is(err, ErrFull) && (c.Overdraw || l.isRemoval(ctx, key, c)) {
		return l.apply(ctx, key, c, demand{size: size, frees: true})
	}
	return err
}

// isRemoval reports whether a change deletes or shortens a value, and adds next
// to nothing. apply.lua has the same rule.
func (l local) isRemoval(ctx context.Context, key string, c Change) bool {
	const allowance = 256 // a removal may leave a note of itself
	growth, frees := 0, false
	err := l.view(ctx, func(t table) error {
		for _, p := range c.Set {
			added := len(p.Value) - len(t.get(key, p.Field))
			growth, frees = growth+added, frees || added < 0
		}
		for _, field := range c.Delete {
			freed := len(t.get(key, field))
			growth, frees = growth-freed, frees || freed > 0
		}
		return nil
	})
	return err == nil && frees && growth <= allowance
}

func (l local) apply(ctx context.Context, key string, c Change, d demand) error {
	return l.update(ctx, d, func(t table) error {
		if expired(t, key) {
			if err := t.drop(key); err != nil {
				return err
			}
		}
		for _, guard := range c.If {
			if !guard.holds(t.get(key, guard.Field)) {
				return &Conflict{guard.Field}
			}
		}
		return write(t, key, c)
	})
}

func write(t table, key string, c Change) error {
	if c.Merge {
		c = withoutOverwrites(t, key, c)
	}
	pairs := slices.Clip(c.Set)
	for _, counter := range c.Add {
		n := number(t.get(key, counter.Field)) + counter.N
		c.Drop = c.Drop || counter.N < 0 && n <= 0
		pairs = append(pairs, Pair{counter.Field, strconv.AppendInt(nil, n, 10)})
	}
	if c.Drop {
		return t.drop(key)
	}
	if c.TTL > 0 {
		pairs = append(pairs, Pair{expiresField, strconv.AppendInt(nil, time.Now().Add(c.TTL).UnixMilli(), 10)})
	}
	for _, p := range pairs {
		if err := t.set(key, p.Field, p.Value); err != nil {
			return err
		}
	}
	for _, field := range c.Delete {
		if err := t.delete(key, field); err != nil {
			return err
		}
	}
	return nil
}

// withoutOverwrites takes from a change what [Change.Merge] forbids.
func withoutOverwrites(t table, key string, c Change) Change {
	c.Set = slices.DeleteFunc(slices.Clone(c.Set), func(p Pair) bool { return t.get(key, p.Field) != nil })
	if lifeOf(t, key) > c.TTL {
		c.TTL = 0
	}
	return c
}
