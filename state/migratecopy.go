package state

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// copyBody takes the target, and gives it what the source's heads refer to. It also
// gives it the source's expiry, unless its own is later.
//
// What the target has is never replaced. Its conversation may have lost an item since an earlier try,
// and an old replica that missed a tree may have written a record again, with its whole context in it.
func (m *migration) copyBody(ctx context.Context, life time.Duration) error {
	if err := m.target.take(ctx); err != nil {
		return err
	}
	growth, err := m.growth(ctx)
	if err != nil {
		return err
	}
	if err := m.target.write(ctx, kv.Change{Add: growth, TTL: life, Merge: true}); err != nil {
		return err
	}
	return m.eachPage(ctx, m.source.key, "", func(page []kv.Pair) error {
		c := kv.Change{Merge: true}
		for _, p := range page {
			if isBody(p.Field) {
				c.Set = append(c.Set, m.convert(p))
			}
		}
		if err := m.target.write(ctx, c); err != nil {
			return err
		}
		return m.source.write(ctx, kv.Change{}) // Those who wait for the source see that we are still at work.
	})
}

func isBody(field string) bool {
	return strings.HasPrefix(field, kv.RecordPrefix) || strings.HasPrefix(field, settingsPrefix) || strings.HasPrefix(field, journalPrefix)
}

// growth raises the size of a target tree to that of its source. A conversation has its size in its head.
func (m *migration) growth(ctx context.Context) ([]kv.Counter, error) {
	if m.id.Class == wire.Conversation {
		return nil, nil
	}
	var sizes [2]int64
	for i, key := range []string{m.source.key, m.target.key} {
		values, err := m.get(ctx, key, 0, sizeField)
		if err != nil {
			return nil, err
		}
		sizes[i], _ = strconv.ParseInt(string(values[0]), 10, 64) // An absent counter is zero.
	}
	return []kv.Counter{{Field: sizeField, N: max(sizes[0]-sizes[1], 0)}}, nil
}

// publish adds the heads that the target lacks. One that it has was published by an earlier try, and may have changed since.
func (m *migration) publish(ctx context.Context, claims []kv.Pair) error {
	const headsInWrite = 64
	for claims := range slices.Chunk(claims, headsInWrite) {
		var fields []string
		for _, claim := range claims {
			fields = append(fields, claim.Field)
		}
		present, err := m.get(ctx, m.target.key, kv.Change{Set: claims}.Size(), fields...)
		if err != nil {
			return err
		}
		var c kv.Change
		for i, claim := range claims {
			if present[i] != nil {
				continue
			}
			if err := m.addHead(ctx, &c, claim); err != nil {
				return err
			}
		}
		if err := m.target.write(ctx, c); err != nil {
			return err
		}
		m.hasPublished = m.hasPublished || len(c.Set) > 0
	}
	return nil
}

// addHead adds a head to a change. For a background run, it copies the log first.
func (m *migration) addHead(ctx context.Context, c *kv.Change, claim kv.Pair) error {
	c.If, c.Set = append(c.If, kv.Absent(claim.Field)), append(c.Set, m.convert(claim))
	if m.id.Class != wire.Conversation {
		c.Add = []kv.Counter{{Field: liveField, N: int64(len(c.If))}} // Each head has one guard.
	}
	if !saysLogged(claim.Value) {
		return nil
	}
	node := nodeOfField(claim.Field)
	ending, err := m.get(ctx, m.source.key, 0, endingPrefix+node)
	if err != nil {
		return err
	}
	if ending[0] != nil {
		c.Set = append(c.Set, m.convert(kv.Pair{Field: endingPrefix + node, Value: ending[0]}))
	}
	return m.copyLog(ctx, node)
}

func (m *migration) copyLog(ctx context.Context, node string) error {
	source := logKey(m.source.key, node)
	life, exists, err := m.life(ctx, source)
	if err != nil || !exists {
		return err
	}
	var fields []kv.Pair // A log is as large as one response's events, and is converted as a whole.
	err = m.eachPage(ctx, source, "", func(page []kv.Pair) error {
		fields = append(fields, page...)
		return nil
	})
	log := m.format1Hash
	log.id.Node = node
	const batchesInWrite = 16
	for page := range slices.Chunk(slices.Collect(log.convertAll(slices.Values(fields))), batchesInWrite) {
		if err == nil {
			err = m.apply(ctx, logKey(m.target.key, node), kv.Change{Set: page, TTL: life, Overdraw: true})
		}
	}
	m.damaged = log.damaged
	return err
}
