package state

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/statefuld/statefuld/state/internal/kv"
)

// A replica with many runs looks at each one's head only now and then. So a
// replica that ends a run, or misses its lease, wakes the owner, which looks at once.
// Each process has one hash of wake-ups, which it reads in a single call however
// many runs it has. A field stands for all the runs whose nodes end in its two digits.

const wakeLife = time.Minute

// wakeKey says "nudges" because replicas of earlier releases, which may share the store, use that key.
func wakeKey(processID string) string { return "statefuld:1:nudges:" + processID }

func wakeField(node string) string { return node[len(node)-2:] }

// ownerOf returns the id of the process that answers for a run, or "" if that is not known.
func (s *Store) ownerOf(ctx context.Context, f *foundHead) string {
	if !s.shared || s.process.run(leaseKey(f.key, f.id.Node)) != nil {
		return s.process.id
	}
	values, err := s.get(ctx, logKey(f.key, f.id.Node), 0, ownerField)
	if err != nil {
		return ""
	}
	return string(values[0])
}

// wake asks the owner of a run to look at it. A wake-up that fails only costs time,
// since the owner will look anyway.
func (s *Store) wake(ctx context.Context, f *foundHead, owner string) {
	if r := s.process.run(leaseKey(f.key, f.id.Node)); r != nil {
		r.wake()
	} else if owner != "" && owner != s.process.id {
		_ = s.wakeProcess(ctx, owner, f.id.Node)
	}
}

// wakeProcess takes the node of a run, or the stored name of a flight.
func (s *Store) wakeProcess(ctx context.Context, processID, node string) error {
	return s.apply(ctx, wakeKey(processID), kv.Change{Set: []kv.Pair{{Field: wakeField(node), Value: []byte(uuid.NewString())}}, TTL: wakeLife})
}

func (r *run) wake() {
	select {
	case r.woken <- struct{}{}:
	default: // One is waiting already.
	}
}

// receiveWakeUps passes other replicas' wake-ups to this process's runs and flights until ctx ends.
func (s *Store) receiveWakeUps(ctx context.Context) {
	fields := make([]string, 256)
	for i := range fields {
		fields[i] = fmt.Sprintf("%02x", i)
	}
	before := make([][]byte, len(fields))
	every(ctx, watchInterval, func() {
		if s.process.running.Load() == 0 && (!s.sharesFlights() || s.flights.isEmpty()) {
			return
		}
		now, err := s.get(ctx, wakeKey(s.process.id), 0, fields...)
		if err != nil {
			return
		}
		changed := map[string]bool{}
		for i, value := range now {
			if value != nil && !bytes.Equal(value, before[i]) {
				changed[fields[i]] = true
			}
		}
		before = now
		for _, value := range s.process.runs.Range {
			if r, _ := value.(*run); changed[wakeField(r.id.Node)] {
				r.wake()
			}
		}
		for _, f := range s.flights.where(func(name flightName) bool { return changed[wakeField(name.stored)] }) {
			f.look(ctx)
		}
	})
}
