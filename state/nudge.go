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
// replica that ends a run, or misses its lease, nudges the owner to look at once.
// Each process has one hash of nudges, which it reads in a single call however
// many runs it has. A field stands for all the runs whose nodes end in its two digits.

const nudgeLife = time.Minute

func nudgeKey(processID string) string { return "statefuld:1:nudges:" + processID }

func nudgeField(node string) string { return node[len(node)-2:] }

// ownerOf returns the id of the process that answers for a run, or "" if that is not known.
func (s *Store) ownerOf(ctx context.Context, f *foundHead) string {
	if !s.shared || s.process.run(leaseKey(f.key, f.id)) != nil {
		return s.process.id
	}
	values, err := s.get(ctx, logKey(f.key, f.id), 0, ownerField)
	if err != nil {
		return ""
	}
	return string(values[0])
}

// nudge asks the owner of a run to look at it. A nudge that fails only costs time,
// since the owner will look anyway.
func (s *Store) nudge(ctx context.Context, f *foundHead, owner string) {
	if r := s.process.run(leaseKey(f.key, f.id)); r != nil {
		r.nudge()
	} else if owner != "" && owner != s.process.id {
		_ = s.apply(ctx, nudgeKey(owner), kv.Change{
			Set: []kv.Pair{{Field: nudgeField(f.id.Node), Value: []byte(uuid.NewString())}}, TTL: nudgeLife,
		})
	}
}

func (r *run) nudge() {
	select {
	case r.nudged <- struct{}{}:
	default: // One is waiting already.
	}
}

// receiveNudges passes other replicas' nudges to this process's runs until ctx ends.
func (s *Store) receiveNudges(ctx context.Context) {
	fields := make([]string, 256)
	for i := range fields {
		fields[i] = fmt.Sprintf("%02x", i)
	}
	before := make([][]byte, len(fields))
	every(ctx, watchInterval, func() {
		if s.process.running.Load() == 0 {
			return
		}
		now, err := s.get(ctx, nudgeKey(s.process.id), 0, fields...)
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
			if r, _ := value.(*run); changed[nudgeField(r.id.Node)] {
				r.nudge()
			}
		}
	})
}
