package state

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// Two tenants' hashes are in different cluster slots, so no one change can move data
// between them. A move takes four steps, each of which can be repeated:
//
//  1. Claim: a head is renamed in the source. No replica can find or change it any more.
//  2. Copy: what the head refers to is added to the target.
//  3. Publish: the head is added to the target.
//  4. Release: the claim is removed from the source, which goes with its last head.
//
// A move has no ids, so it copies values as they are, and reads only their labels.
const (
	claimPrefix = "m:" // and the field of a head

	// moverField, in a source tree, names the one move that may claim and release heads.
	moverField = "mover"
	// arrivingField, in the target, is a condition of each write. A client may delete
	// the target meanwhile, and a head must not be published without its records.
	arrivingField = "arriving"
)

// A tenantMove is one call of [Store.MoveTenant].
type tenantMove struct {
	*Store
	from, to string
	token    []byte
	moved    TenantAmount
}

// MoveTenant gives one tenant's responses and conversations to another, with their
// ids and expiry. Replicas can go on serving. It returns how much it moved, and how much
// it left because that was in use. It can be called again, also after an error.
//
// It goes over the source again while replicas leave something in it.
func (s *Store) MoveTenant(ctx context.Context, from, to string) (moved, left TenantAmount, err error) {
	if from == to {
		return moved, left, errors.New("the source and the target are the same tenant")
	}
	m := &tenantMove{Store: s, from: from, to: to, token: []byte(rand.Text())}
	for pass := 0; pass < tenantPasses && err == nil; pass++ {
		left, err = m.pass(ctx)
		if err != nil || left.IsZero() {
			break
		}
		err = pause(ctx, watchInterval)
	}
	if err == nil {
		err = s.moveFailures(ctx, from, to)
	}
	return m.moved, left, err
}

func (m *tenantMove) pass(ctx context.Context) (left TenantAmount, err error) {
	if err := m.migrateTenants(ctx, m.from, m.to); err != nil {
		return left, err
	}
	prefix := tenantPrefix(m.from)
	err = m.eachKeyUnder(ctx, prefix, func(key, suffix string) (err error) {
		switch name := strings.TrimSuffix(key[len(prefix):], "}"); {
		case suffix != "": // A log moves with its response, and a lease lapses.
		case wire.Class(name[0]) == wire.Conversation:
			err = m.moveConversation(ctx, name)
		default:
			err = m.moveTree(ctx, name)
		}
		if conflictOf(err) != "" {
			return nil // Another's write came between, so this is left to the next pass.
		}
		return err
	})
	if err != nil {
		return left, err
	}
	return m.MeasureTenant(ctx, m.from)
}

func (m *tenantMove) claim(ctx context.Context, key string, heads []kv.Pair, guards ...kv.Guard) error {
	c := renaming(heads, claimPrefix)
	c.If = append(c.If, guards...)
	return m.apply(ctx, key, c)
}

// renaming puts a prefix before the fields of some heads, if they are still as they were read.
func renaming(heads []kv.Pair, prefix string) (c kv.Change) {
	for _, h := range heads {
		c.If = append(c.If, kv.Equal(h.Field, h.Value))
		c.Set = append(c.Set, kv.Pair{Field: prefix + h.Field, Value: h.Value})
		c.Delete = append(c.Delete, h.Field)
	}
	return c
}

// nodeOfField takes the field of a head, or of a claim on one.
func nodeOfField(field string) string { return field[strings.LastIndexByte(field, ':')+1:] }

func (s *Store) life(ctx context.Context, key string) (life time.Duration, exists bool, err error) {
	err = s.call(ctx, 0, func(ctx context.Context) error {
		life, exists, err = s.backend.Life(ctx, key)
		return err
	})
	return life, exists, err
}

// copyFields copies the fields that have any of some prefixes. each is the change
// that writes a page, but for the page itself.
func (m *tenantMove) copyFields(ctx context.Context, source, target string, each kv.Change, prefixes ...string) error {
	for _, prefix := range prefixes {
		err := m.eachPage(ctx, source, prefix, func(page []kv.Pair) error {
			each.Set = page
			return m.apply(ctx, target, each)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func arriving() []kv.Pair { return []kv.Pair{{Field: arrivingField, Value: []byte("1")}} }
