package state

import (
	"context"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// getHead reads some fields, of which the first is a head. If Redis lacks that head, it
// is looked for in format 1 and migrated. A run that an old replica is running is returned instead.
func (s *Store) getHead(ctx context.Context, tenant string, id wire.ID, key string, fields ...string) ([][]byte, *foundHead, error) {
	values, err := s.get(ctx, key, 0, fields...)
	if err != nil || values[0] != nil || !s.shared {
		return values, nil, err
	}
	if oldRun, err := s.migrateHead(ctx, tenant, id, fields[0]); err != nil || oldRun != nil {
		return nil, oldRun, err
	}
	// Even if format 1 had nothing, another replica may have migrated it between our two reads.
	values, err = s.get(ctx, key, 0, fields...)
	return values, nil, err
}

// migrateHead sees to it that format 1 has neither a head nor a claim on it. It waits for an old replica's turn on a
// conversation, and for a run that is ending. It returns the head of a run that is still running, which has to stay.
func (s *Store) migrateHead(ctx context.Context, tenant string, id wire.ID, field string) (oldRun *foundHead, err error) {
	if !s.shared { // A file is migrated as it is opened.
		return nil, nil
	}
	m := s.newMigration(tenant, id)
	// The wait outlasts the lease of an old replica that has been stopped.
	for deadline := time.Now().Add(leaseLife * 3 / 2); ; {
		values, err := s.get(ctx, m.source.key, 0, field, migrationClaimPrefix+field)
		if err != nil || values[0] == nil && values[1] == nil {
			return nil, err
		}
		s.hastenMigration()
		isInUse := false
		if values[1] == nil {
			isInUse, err = m.isInUse(ctx, kv.Pair{Field: field, Value: values[0]})
		}
		switch {
		case err != nil:
		case isInUse && saysRunning(values[0]):
			return m.showRun(ctx, id, kv.Pair{Field: field, Value: values[0]})
		case time.Now().After(deadline) && id.Class == wire.Conversation:
			err = ErrLocked
		case time.Now().After(deadline):
			err = errContended
		case isInUse:
			err = pause(ctx, flushInterval)
		default:
			err = m.run(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
}

// showRun returns the head of an old replica's run, and sees to it that the target has its input and settings.
func (m *migration) showRun(ctx context.Context, id wire.ID, old kv.Pair) (*foundHead, error) {
	f := &foundHead{id: id, place: m.place, stored: old.Value, oldKey: m.source.key}
	if err := f.decodeHead(old.Field, m.convert(old).Value, &f.head); err != nil {
		return nil, err
	}
	// The input is there only as a whole once a copy has ended, which is when the fence is removed.
	values, err := m.get(ctx, f.key, f.Size, recordField(f.Record), fenceField)
	if err == nil && (values[0] == nil || values[1] != nil) {
		err = m.run(ctx)
	}
	return f, err
}

// endOldRun ends a run in format 1, where its owner looks, unless its head has changed since f was read.
func (s *Store) endOldRun(ctx context.Context, f *foundHead, status Status) error {
	ended := rawjson.Value(f.stored).Object().With(rawjson.Text("status", string(status))).Raw()
	return withoutConflict(s.apply(ctx, f.oldKey, kv.Change{
		If: []kv.Guard{f.unchanged()}, Set: []kv.Pair{{Field: f.field(), Value: ended}}, Delete: []string{f.endingField()},
	}))
}

// findToDelete is [Store.find] for a response of which format 1 must keep nothing, or it would come back.
func (s *Store) findToDelete(ctx context.Context, tenant, id string) (*foundHead, error) {
	f, err := s.find(ctx, tenant, id)
	if err == nil && f.oldKey != "" {
		if err = s.Cancel(ctx, tenant, id); err == nil {
			f, err = s.find(ctx, tenant, id)
		}
	}
	if err == nil {
		_, err = s.migrateHead(ctx, tenant, f.id, f.field())
	}
	return f, err
}
