package state

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// A day's usage is one hash with these fields.
const (
	usageKeyPrefix     = "statefuld:1:usage:"
	usageRevisionField = "revision"
	usageRowsField     = "rows"
	usageDetailsField  = "details"
	usageWriterPrefix  = "w:"
)

const usageTimeout = 3 * time.Second

// usageStorage goes straight to the back end. A failure in [Store.call] makes
// turns treat the store as away, and counting must never affect a turn.
type usageStorage struct{ backend kv.Backend }

func (u usageStorage) Revision(ctx context.Context, day ledger.Day) (string, error) {
	values, err := u.get(ctx, day, usageRevisionField)
	if err != nil {
		return "", err
	}
	return string(values[0]), nil
}

func (u usageStorage) Read(ctx context.Context, day ledger.Day, writer string) (ledger.Page, error) {
	values, err := u.get(ctx, day, usageRevisionField, usageRowsField, usageWriterPrefix+writer, usageDetailsField)
	if err != nil {
		return ledger.Page{}, err
	}
	batch, _ := strconv.ParseInt(string(values[2]), 10, 64) // an absent one is zero
	return ledger.Page{Revision: string(values[0]), Rows: values[1], Details: values[3], Batch: batch}, nil
}

func (u usageStorage) get(ctx context.Context, day ledger.Day, fields ...string) ([][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, usageTimeout)
	defer cancel()
	values, err := u.backend.Get(ctx, usageKeyPrefix+string(day), fields...)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return values, nil
}

func (u usageStorage) Replace(ctx context.Context, day ledger.Day, writer, old string, p ledger.Page, life time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, usageTimeout)
	defer cancel()
	unchanged := kv.Unchanged(usageRevisionField, []byte(old))
	fields := []kv.Pair{
		{Field: usageRevisionField, Value: []byte(p.Revision)},
		{Field: usageRowsField, Value: p.Rows},
		{Field: usageWriterPrefix + writer, Value: strconv.AppendInt(nil, p.Batch, 10)},
	}
	if len(p.Details) > 0 {
		fields = append(fields, kv.Pair{Field: usageDetailsField, Value: p.Details})
	}
	err := u.backend.Apply(ctx, usageKeyPrefix+string(day), kv.Change{If: []kv.Guard{unchanged}, Set: fields, TTL: life})
	if conflictOf(err) != "" {
		return ledger.ErrChanged
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return nil
}

// Ledger returns the place where the server keeps its counts of usage.
func (s *Store) Ledger() ledger.Storage { return usageStorage{s.backend} }
