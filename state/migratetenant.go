package state

import (
	"context"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// migrateTenants migrates all that some tenants have in Redis and that is not in use.
func (s *Store) migrateTenants(ctx context.Context, tenants ...string) (err error) {
	for i := 0; s.shared && err == nil && i < len(tenants); i++ {
		err = s.eachFormat1Hash(ctx, format1TenantPrefix(tenants[i]), func(tenant string, id wire.ID) error {
			return s.newMigration(tenant, id).run(ctx)
		})
	}
	return err
}

// tenantPrefixes start all of a tenant's keys in the store. Format 1 comes first, since what is migrated meanwhile goes to format 2.
func (s *Store) tenantPrefixes(tenant string) []string {
	if s.shared {
		return []string{format1TenantPrefix(tenant), tenantPrefix(tenant)}
	}
	return []string{tenantPrefix(tenant)}
}

// sizeOfConversation takes a head of either format. A damaged one counts as empty, so that it can still be deleted.
func sizeOfConversation(head rawjson.Value) int64 {
	if label, err := labelOfConversation(head); err == nil {
		return label.Size
	}
	var old conversationHead
	decodeFormat1Head(head, &old)
	return old.Size
}
