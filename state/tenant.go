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
	err = s.eachKey(ctx, owner, func(name, suffix string) error {
		if suffix != "" {
			return nil
		}
		amount, err := s.measure(ctx, keyOf(owner, name))
		total.Add(amount)
		return err
	})
	return total, err
}

// measure returns what one tree or conversation holds, with what a move has claimed.
func (s *Store) measure(ctx context.Context, key string) (amount TenantAmount, err error) {
	values, err := s.get(ctx, key, 0, liveField, sizeField, conversationField, claimPrefix+conversationField)
	if err != nil {
		return amount, err
	}
	amount.Responses, _ = strconv.ParseInt(string(values[0]), 10, 64) // An absent counter is zero.
	amount.Bytes, _ = strconv.ParseInt(string(values[1]), 10, 64)
	for _, head := range values[2:] {
		if head != nil {
			label, _ := labelOfConversation(head) // A damaged one counts as empty, so that it can still be deleted.
			amount.Conversations, amount.Bytes = 1, label.Size
		}
	}
	return amount, nil
}

// eachKey visits a tenant's keys. Each is given as the stored name of the tree or conversation
// that it belongs to, and what follows the key of that, as for a log or a lease.
func (s *Store) eachKey(ctx context.Context, owner string, visit func(name, suffix string) error) error {
	prefix := tenantPrefix(owner)
	var visitErr error
	err := s.backend.Keys(ctx, prefix, func(key string) error {
		name, suffix, _ := strings.Cut(strings.TrimPrefix(key, prefix), "}")
		if name != "" {
			visitErr = visit(name, suffix)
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
