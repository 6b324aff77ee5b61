package state

import (
	"context"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// Status is how a stored response stands. All but [Finished] are for background runs.
type Status string

// The statuses. A Finished response can be a parent, and so can a Cancelled one, which has no output.
const (
	Finished  Status = ""
	Running   Status = "running"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
	Lost      Status = "lost" // its process ended first
)

// Response is a stored response.
type Response struct {
	Status             Status
	Response, Settings []byte // as in its [Record]
	Output             []Item
}

// find returns the head of a stored response, having settled whether a run is alive.
func (s *Store) find(ctx context.Context, tenant, responseID string) (*foundHead, error) {
	id, ok := wire.ParseID(responseID)
	if !ok || id.Class != wire.Stored {
		return nil, ErrNotFound
	}
	f, err := s.readHead(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	return s.settle(ctx, tenant, f)
}

// Get returns a stored response.
func (s *Store) Get(ctx context.Context, tenant, id string) (*Response, error) {
	f, err := s.find(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	return s.responseOf(ctx, f)
}

// responseOf returns a response as it stood when its head was read.
func (s *Store) responseOf(ctx context.Context, f *foundHead) (*Response, error) {
	fields := []string{f.settingsField()}
	if f.Status == Finished {
		fields = append(fields, recordField(f.Record))
	}
	values, err := s.get(ctx, f.key, f.Size, fields...)
	if err != nil {
		return nil, err
	}
	response := &Response{Status: f.Status, Response: f.Response}
	if values[0] != nil {
		if response.Settings, err = f.decrypt(f.settingsField(), values[0]); err != nil {
			return nil, err
		}
	}
	if f.Status != Finished {
		return response, nil
	}
	if values[1] == nil {
		return nil, ErrNotFound
	}
	r, err := f.decodeRecord(f.Record, values[1])
	if err != nil {
		return nil, err
	}
	response.Output = r.items[len(r.items)-r.outputs:]
	return response, nil
}

// Delete hides a response at once, at every replica. Its items stay for its
// descendants, until the last response of its tree is deleted or the tree expires.
func (s *Store) Delete(ctx context.Context, tenant, id string) error {
	f, err := s.findToDelete(ctx, tenant, id)
	if err != nil {
		return err
	}
	if f.Status == Running {
		defer s.wake(ctx, f, s.ownerOf(ctx, f)) // The owner is named in the log, so it is looked up now.
	}
	if f.Logged {
		if err := s.discardRun(ctx, f); err != nil {
			return err
		}
	}
	err = s.apply(ctx, f.key, kv.Change{
		If: []kv.Guard{kv.Present(f.field())}, Delete: []string{f.field(), f.endingField()}, Add: []kv.Counter{{Field: liveField, N: -1}},
	})
	s.cache.drop(f.key)
	if conflictOf(err) != "" {
		return nil // It has just been deleted, perhaps by our own first try, whose reply was lost.
	}
	return err
}
