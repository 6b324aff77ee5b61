package state

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// The latest failures of all tenants are one hash, with a revision and a list.
const (
	failuresKey   = "statefuld:2:failures"
	failuresField = "lines"
	failuresTries = 8
)

// failureStorage goes straight to the back end, for the reason that [usageStorage] does.
type failureStorage struct{ backend kv.Backend }

// FailureStorage returns the place where the server keeps its latest failures.
func (s *Store) FailureStorage() report.FailureStorage { return failureStorage{s.backend} }

func (f failureStorage) Failures(ctx context.Context) ([]report.Line, error) {
	values, err := f.backend.Get(ctx, failuresKey, failuresField)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return decodeFailures(values[0]), nil
}

// decodeFailures takes a damaged list for an empty one, so that it cannot keep new failures out.
func decodeFailures(stored []byte) (lines []report.Line) {
	if json.Unmarshal(stored, &lines) != nil {
		return nil
	}
	return lines
}

func (f failureStorage) EditFailures(ctx context.Context, edit func([]report.Line) []report.Line) (err error) {
	for range failuresTries {
		if err = f.tryEdit(ctx, edit); conflictOf(err) == "" {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return nil
}

func (f failureStorage) tryEdit(ctx context.Context, edit func([]report.Line) []report.Line) error {
	values, err := f.backend.Get(ctx, failuresKey, revisionField, failuresField)
	if err != nil {
		return err
	}
	revision, old := values[0], values[1]
	lines := edit(decodeFailures(old))
	edited, err := json.Marshal(lines)
	if err != nil || bytes.Equal(edited, old) || old == nil && len(lines) == 0 {
		return err
	}
	return f.backend.Apply(ctx, failuresKey, kv.Change{
		If:  []kv.Guard{kv.Unchanged(revisionField, revision)},
		Set: []kv.Pair{{Field: revisionField, Value: []byte(rand.Text())}, {Field: failuresField, Value: edited}},
		TTL: report.ArchiveLife, Overdraw: len(edited) <= len(old), // A full store must still let a tenant be deleted.
	})
}

func (s *Store) dropFailures(ctx context.Context, owner string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return s.FailureStorage().EditFailures(ctx, func(lines []report.Line) []report.Line {
		return slices.DeleteFunc(lines, func(l report.Line) bool { return l.Tenant == owner })
	})
}

func (s *Store) moveFailures(ctx context.Context, from, to string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return s.FailureStorage().EditFailures(ctx, func(lines []report.Line) []report.Line {
		for i := range lines {
			if lines[i].Tenant == from {
				lines[i].Tenant = to
			}
		}
		return lines
	})
}
