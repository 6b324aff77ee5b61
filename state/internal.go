package state

import (
	"context"

	"github.com/statefuld/statefuld/internal/health"
	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/tenant"
)

// Internal is the part of a [Store] that is for statefuld's own packages. It is
// not promised: any release may change or remove it.
type Internal struct{ store *Store }

// Internal is for statefuld's own packages, and is not promised.
func (s *Store) Internal() Internal { return Internal{s} }

// Health tells what the latest calls have shown of the back end. It does no I/O.
func (i Internal) Health() health.Store {
	return health.Store{Up: !i.store.writesFail(), Errors: i.store.failures.Load()}
}

// Ledger returns the place where the server keeps its counts of usage.
func (i Internal) Ledger() ledger.Storage { return usageStorage{i.store.backend} }

// MeasureTenant returns how much the store holds for a tenant.
func (i Internal) MeasureTenant(ctx context.Context, owner string) (tenant.Amount, error) {
	return i.store.measureTenant(ctx, owner)
}

// MoveTenant gives one tenant's responses and conversations to another, with their
// ids and expiry. Replicas can go on serving. It returns how much it moved, and how much
// it left because that was in use. It can be called again, also after an error.
func (i Internal) MoveTenant(ctx context.Context, from, to string) (moved, left tenant.Amount, err error) {
	return i.store.moveTenant(ctx, from, to)
}

// DeleteTenant deletes a tenant's responses and conversations, and has every replica
// drop them from its cache. It returns how much it deleted, also with an error, after
// which it can be called again. A turn that is in flight still stores its whole context.
func (i Internal) DeleteTenant(ctx context.Context, owner string) (tenant.Amount, error) {
	return i.store.deleteTenant(ctx, owner)
}
