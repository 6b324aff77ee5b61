package state

import (
	"context"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// What a tenant's running calls have reserved of its budget is one hash with one field.
const boardKeyPrefix, boardField = "statefuld:1:reserved:", "notices"

// board goes straight to the back end, for the same reason as [usageStorage].
type board struct{ backend kv.Backend }

func (b board) Read(ctx context.Context, tenant string) ([]byte, error) {
	values, err := b.backend.Get(ctx, boardKeyPrefix+tenant, boardField)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

func (b board) Replace(ctx context.Context, tenant string, old, text []byte, life time.Duration) error {
	unchanged := kv.Unchanged(boardField, old)
	err := b.backend.Apply(ctx, boardKeyPrefix+tenant, kv.Change{If: []kv.Guard{unchanged}, Set: []kv.Pair{{Field: boardField, Value: text}}, TTL: life})
	if conflictOf(err) != "" {
		return ledger.ErrChanged
	}
	return err
}

// Board returns the place where replicas tell each other what they have reserved of a budget.
// It is nil for a store that only one server can use.
func (s *Store) Board() team.Board {
	if !s.shared {
		return nil
	}
	return board{s.backend}
}
