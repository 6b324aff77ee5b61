package state

import (
	"context"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// In Redis, a tree or a conversation goes from format 1 to format 2 while replicas of both formats serve. Its two
// hashes are in different cluster slots, so this takes steps, and any replica can take over after any of them:
//
//  1. Claim: a head is renamed in the source. An old replica can no longer find, change or delete it.
//  2. Copy: the records, settings and logs are converted into the target.
//  3. Publish: the head is added to the target, unless it is there.
//  4. Release: the claim is removed from the source, which goes with its last head.
//
// A claim that outlived the deletion of its head would be published again. So whoever
// deletes a head finishes its migration first, and fences keep out a migration that is late.
const migrationClaimPrefix = fenceField + ":" // and the field of a head

// A migration takes one tree or conversation to format 2. Its methods are for one goroutine.
type migration struct {
	*Store
	format1Hash
	source, target fence

	hasPublished bool // It has added a head to the target.
	isBusy       bool // It has left a head in the source, because an old replica is at work on it.
}

func (s *Store) newMigration(tenant string, id wire.ID) *migration {
	h := format1Hash{place: placeOf(tenant, id), tenant: tenant, id: wire.ID{Class: id.Class, Tree: id.Tree}}
	return &migration{Store: s, format1Hash: h, source: fence{store: s, key: format1KeyOf(tenant, id)}, target: fence{store: s, key: h.key}}
}

// run migrates all that is not in use, and starts again if another's write came between.
func (m *migration) run(ctx context.Context) error {
	defer func() {
		if m.damaged > 0 {
			m.opts.Logger.Warn("some values that an earlier release stored are damaged; they are encrypted as they are", "values", m.damaged)
		}
	}()
	return m.migrations.do(ctx, m.source.key, func() error {
		for retries := newBackoff(); ; {
			if err := m.try(ctx); conflictOf(err) == "" {
				return err
			}
			if err := retries.wait(ctx); err != nil {
				return err
			}
		}
	})
}

func (m *migration) try(ctx context.Context) error {
	m.isBusy, m.damaged = false, 0
	if err := m.source.await(ctx); err != nil {
		return err
	}
	life, exists, err := m.life(ctx, m.source.key)
	if err != nil || !exists {
		return err
	}
	if err := m.source.write(ctx, kv.Change{}); err != nil {
		return err
	}
	claims, err := m.claimAll(ctx)
	if err != nil {
		return err
	}
	// A tree's records are copied even if no head is, so that a run which is still at work can be shown.
	if len(claims) > 0 || m.isBusy && m.id.Class != wire.Conversation {
		if err := m.deliver(ctx, claims, life); err != nil {
			return err
		}
	}
	return m.release(ctx, claims)
}

// claimAll returns the claimed heads under their own fields, with those of a migration that was cut short.
// They are read before the records, so the copy has all that they need. The limit on a tree's size bounds them.
func (m *migration) claimAll(ctx context.Context) (claims []kv.Pair, err error) {
	// A move between tenants that was cut short has claims too, which stay claims in format 2.
	for _, prefix := range []string{m.headPrefix(), claimPrefix} {
		if err := m.eachPage(ctx, m.source.key, prefix, func(heads []kv.Pair) error { return m.claimIdle(ctx, heads) }); err != nil {
			return nil, err
		}
	}
	seen := map[string]bool{}
	err = m.eachPage(ctx, m.source.key, migrationClaimPrefix, func(page []kv.Pair) error {
		for _, p := range page {
			if p.Field = strings.TrimPrefix(p.Field, migrationClaimPrefix); !seen[p.Field] {
				claims, seen[p.Field] = append(claims, p), true
			}
		}
		return nil
	})
	return claims, err
}

func (m *migration) headPrefix() string {
	if m.id.Class == wire.Conversation {
		return conversationField
	}
	return headPrefix
}

func (m *migration) claimIdle(ctx context.Context, heads []kv.Pair) error {
	var idle []kv.Pair
	for _, h := range heads {
		isInUse, err := m.isInUse(ctx, h)
		if err != nil {
			return err
		}
		if isInUse {
			m.isBusy = true
			continue
		}
		if saysRunning(h.Value) {
			// Its owner may only be cut off, and would take the missing head for one that Redis has lost.
			m.markDeleted(ctx, leaseKey(m.source.key, nodeOfField(h.Field)))
		}
		idle = append(idle, h)
	}
	return m.source.write(ctx, renaming(idle, migrationClaimPrefix))
}

// isInUse reports whether an old replica has a turn on a conversation, or may still write a run's head or log.
// A turn takes its lock and then changes the head, so one that starts after this check fails the claim.
func (m *migration) isInUse(ctx context.Context, h kv.Pair) (bool, error) {
	switch {
	case m.id.Class == wire.Conversation:
		return m.held(ctx, lockKey(m.source.key))
	case saysRunning(h.Value) && m.outageAt.Load() != 0:
		return true, nil // An outage makes a live run's lease lapse, and its owner is about to take it again.
	case saysLogged(h.Value):
		return m.held(ctx, leaseKey(m.source.key, nodeOfField(h.Field)))
	}
	return false, nil
}

func saysRunning(oldHead rawjson.Value) bool { return oldHead.Get("status").Str() == string(Running) }

func saysLogged(oldHead rawjson.Value) bool { return oldHead.Get("logged").Kind() == 't' }

// deliver copies and publishes. When it returns, the source is needed no more for these claims.
func (m *migration) deliver(ctx context.Context, claims []kv.Pair, life time.Duration) error {
	if err := m.migrateLastResponse(ctx, claims); err != nil {
		return err
	}
	if err := m.copyBody(ctx, life); err != nil {
		return err
	}
	// The copy is whole, and the claims still hold, only if the source has stayed ours.
	if err := m.source.write(ctx, kv.Change{}); err != nil {
		return err
	}
	if err := m.publish(ctx, claims); err != nil {
		return err
	}
	// A Redis that crashes loses its last writes. If that takes a head before the
	// target is confirmed, we find out. If later, it takes this write too, and the release fails.
	if err := m.source.write(ctx, kv.Change{}); err != nil {
		return err
	}
	if err := m.target.write(ctx, kv.Change{}); err != nil {
		return err
	}
	return m.target.remove(ctx)
}

// migrateLastResponse comes before a conversation's own migration, since its next turn builds on that response's record.
func (m *migration) migrateLastResponse(ctx context.Context, claims []kv.Pair) error {
	if m.id.Class != wire.Conversation {
		return nil
	}
	last, ok := wire.ParseID(rawjson.Value(claims[0].Value).Get("last", "id").Str())
	if !ok || last.Class != wire.Stored {
		return nil
	}
	return m.newMigration(m.tenant, last).run(ctx)
}

func (m *migration) release(ctx context.Context, claims []kv.Pair) error {
	var c kv.Change
	for _, claim := range claims {
		c.Delete = append(c.Delete, migrationClaimPrefix+claim.Field)
		if saysLogged(claim.Value) {
			node := nodeOfField(claim.Field)
			c.Delete = append(c.Delete, endingPrefix+node)
			if err := m.apply(ctx, logKey(m.source.key, node), kv.Change{Drop: true}); err != nil {
				return err
			}
		}
	}
	if m.id.Class != wire.Conversation && len(claims) > 0 {
		c.Add = []kv.Counter{{Field: liveField, N: -int64(len(claims))}}
	}
	if len(claims) > 0 {
		if err := m.source.write(ctx, c); err != nil {
			return err
		}
	}
	// A tree has gone with its last head by now. Any other hash that has no head goes here.
	headless := []kv.Guard{m.source.stands(), kv.Absent(liveField), kv.Absent(conversationField), kv.Absent(claimPrefix + conversationField)}
	err := m.apply(ctx, m.source.key, kv.Change{If: headless, Drop: true})
	if field := conflictOf(err); field != "" && field != fenceField {
		return m.source.remove(ctx)
	}
	return withoutConflict(err)
}
