package state

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/statefuld/statefuld/state/internal/kv"
)

// tenantPasses bounds how often a move or a deletion goes over a tenant's keys. It
// takes more than one pass if replicas are writing for that tenant meanwhile.
const tenantPasses = 4

// MeasureTenant returns how much the store holds for a tenant.
func (s *Store) MeasureTenant(ctx context.Context, owner string) (total TenantAmount, err error) {
	err = s.eachKey(ctx, owner, func(key, suffix string) error {
		if suffix != "" {
			return nil
		}
		amount, err := s.measure(ctx, key)
		total.Add(amount)
		return err
	})
	return total, err
}

// measure returns what one tree or conversation holds, with what a move or a migration has claimed.
func (s *Store) measure(ctx context.Context, key string) (amount TenantAmount, err error) {
	values, err := s.get(ctx, key, 0, liveField, sizeField, conversationField, claimPrefix+conversationField, migrationClaimPrefix+conversationField)
	if err != nil {
		return amount, err
	}
	amount.Responses, _ = strconv.ParseInt(string(values[0]), 10, 64) // An absent counter is zero.
	amount.Bytes, _ = strconv.ParseInt(string(values[1]), 10, 64)
	for _, head := range values[2:] {
		if head != nil {
			amount.Conversations, amount.Bytes = 1, sizeOfConversation(head)
		}
	}
	return amount, nil
}

// eachKey visits a tenant's keys, as [Store.eachKeyUnder] does.
func (s *Store) eachKey(ctx context.Context, owner string, visit func(key, suffix string) error) error {
	for _, prefix := range s.tenantPrefixes(owner) {
		if err := s.eachKeyUnder(ctx, prefix, visit); err != nil {
			return err
		}
	}
	return nil
}

// eachKeyUnder visits the keys that have a prefix. Each is given as the key of the tree
// or conversation that it belongs to, and what follows that, as for a log or a lease.
func (s *Store) eachKeyUnder(ctx context.Context, prefix string, visit func(key, suffix string) error) error {
	var visitErr error
	err := s.backend.Keys(ctx, prefix, func(key string) error {
		if end := strings.IndexByte(key, '}') + 1; end > len(prefix)+1 {
			visitErr = visit(key[:end], key[end:])
		}
		return visitErr
	})
	if err != nil && visitErr == nil {
		return fmt.Errorf("%w: cannot list its keys: %w", ErrUnavailable, err)
	}
	return err
}

// eachPage visits the fields of a hash that have a prefix, a few at a time.
func (s *Store) eachPage(ctx context.Context, key, prefix string, visit func([]kv.Pair) error) error {
	for cursor := ""; ; {
		var page []kv.Pair
		err := s.call(ctx, s.opts.MaxConversationSize, func(ctx context.Context) (err error) {
			page, cursor, err = s.backend.Fields(ctx, key, prefix, cursor)
			return err
		})
		if err == nil && len(page) > 0 {
			err = visit(page)
		}
		if err != nil || cursor == "" {
			return err
		}
	}
}

// A TenantAmount is a measure of a tenant's data.
type TenantAmount struct {
	Responses, Conversations int64
	Bytes                    int64 // roughly
}

// Add adds b to a.
func (a *TenantAmount) Add(b TenantAmount) {
	a.Responses += b.Responses
	a.Conversations += b.Conversations
	a.Bytes += b.Bytes
}

// IsZero reports whether there is no response and no conversation.
func (a *TenantAmount) IsZero() bool { return a.Responses == 0 && a.Conversations == 0 }
