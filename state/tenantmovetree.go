package state

import (
	"context"
	"strings"
	"time"

	"github.com/statefuld/statefuld/state/internal/kv"
	"github.com/statefuld/statefuld/state/internal/vault"
)

// A treeMove merges one tree into the target, which may have a part of it already. A
// turn that commits meanwhile adds a head that is not claimed, which keeps the source alive.
type treeMove struct {
	*tenantMove
	source, target string
	size           int64 // of the source
	copied         bool
}

func (m *tenantMove) moveTree(ctx context.Context, name string) error {
	t := &treeMove{tenantMove: m, source: keyOf(m.from, name), target: keyOf(m.to, name)}
	amount, err := m.measure(ctx, t.source)
	if err != nil || amount.IsZero() {
		return err
	}
	t.size = amount.Bytes
	err = m.apply(ctx, t.source, kv.Change{If: []kv.Guard{kv.Present(liveField)}, Set: []kv.Pair{{Field: moverField, Value: m.token}}})
	if err != nil {
		return err
	}
	if err := m.eachPage(ctx, t.source, headPrefix, func(heads []kv.Pair) error { return t.claimIdle(ctx, heads) }); err != nil {
		return err
	}
	err = m.eachPage(ctx, t.source, claimPrefix, func(claims []kv.Pair) error { return t.deliver(ctx, claims) })
	if err != nil || !t.copied {
		return err
	}
	m.moved.Bytes += t.size
	return m.apply(ctx, t.target, kv.Change{Delete: []string{arrivingField}})
}

func (t *treeMove) stillOurs() kv.Guard { return kv.Equal(moverField, t.token) }

// runOf returns the node of a head or a claim, and whether its response ran in the background.
func runOf(p kv.Pair) (node string, logged bool, err error) {
	label, err := vault.Label(p.Value)
	return nodeOfField(p.Field), len(label) > 0, unreadable(err)
}

// claimIdle claims all heads but those of background runs that are at work.
func (t *treeMove) claimIdle(ctx context.Context, heads []kv.Pair) error {
	var idle []kv.Pair
	for _, h := range heads {
		node, logged, err := runOf(h)
		if err == nil && logged {
			h.Value, err = t.headOfEndedRun(ctx, node)
		}
		if err != nil {
			return err
		}
		if h.Value != nil {
			idle = append(idle, h)
		}
	}
	return t.claim(ctx, t.source, idle, t.stillOurs())
}

// headOfEndedRun returns nil while a run may still write its head or its log. Like [Store.settle],
// it gives an owner time to retake a lapsed lease. It cannot mark a run as Lost, so the
// head of such a run moves as it is, and its first reader does that.
func (t *treeMove) headOfEndedRun(ctx context.Context, node string) ([]byte, error) {
	f := unreadHead(t.source, node)
	for deadline := time.Now().Add(retakeTime()); ; {
		values, err := t.get(ctx, f.key, 0, f.field(), f.endingField())
		if err != nil || values[0] == nil {
			return nil, err
		}
		if held, err := t.held(ctx, leaseKey(f.key, node)); err != nil || held {
			return nil, err
		}
		f.stored = values[0]
		if label, err := vault.Label(f.stored); err != nil || string(label) != runningLabel && values[1] == nil {
			return f.stored, unreadable(err)
		}
		owner := t.ownerOf(ctx, f)
		if owner == t.process.id || time.Now().After(deadline) {
			return t.headOfLostRun(ctx, f, values[1])
		}
		t.wake(ctx, f, owner)
		if err := pause(ctx, retakeTime()/20); err != nil {
			return nil, err
		}
	}
}

// headOfLostRun returns the running head. If the run ended while its items were being added
// to its conversation, that is the one in the ending field, which is first put back.
func (t *treeMove) headOfLostRun(ctx context.Context, f *foundHead, ending []byte) ([]byte, error) {
	if ending == nil {
		return f.stored, nil
	}
	return ending, t.apply(ctx, f.key, kv.Change{
		If:     []kv.Guard{f.unchanged(), kv.Present(f.endingField())},
		Set:    []kv.Pair{{Field: f.field(), Value: ending}},
		Delete: []string{f.endingField()},
	})
}

// deliver takes some claims through the remaining steps.
func (t *treeMove) deliver(ctx context.Context, claims []kv.Pair) error {
	if !t.copied {
		if err := t.copyRecords(ctx); err != nil {
			return err
		}
		t.copied = true
	}
	for _, claim := range claims {
		if err := t.moveLog(ctx, claim); err != nil {
			return err
		}
	}
	if err := t.publish(ctx, claims); err != nil {
		return err
	}
	return t.release(ctx, claims)
}

// copyRecords also gives the target the source's expiry, unless its own is later.
func (t *treeMove) copyRecords(ctx context.Context) error {
	life, exists, err := t.life(ctx, t.source)
	if err != nil {
		return err
	}
	if !exists {
		return &kv.Conflict{Field: liveField}
	}
	present, err := t.measure(ctx, t.target)
	if err != nil {
		return err
	}
	growth := kv.Counter{Field: sizeField, N: max(t.size-present.Bytes, 0)}
	if err := t.apply(ctx, t.target, kv.Change{Set: arriving(), Add: []kv.Counter{growth}, TTL: life, Merge: true}); err != nil {
		return err
	}
	each := kv.Change{If: []kv.Guard{kv.Present(arrivingField)}, Merge: true}
	if err := t.copyFields(ctx, t.source, t.target, each, kv.RecordPrefix, settingsPrefix); err != nil {
		return err
	}
	// The copy is whole only if the source outlasted it.
	return t.apply(ctx, t.source, kv.Change{If: []kv.Guard{t.stillOurs()}})
}

// moveLog needs no claim of its own, because the log of an ended run does not change.
func (t *treeMove) moveLog(ctx context.Context, claim kv.Pair) error {
	node, logged, err := runOf(claim)
	if err != nil || !logged {
		return err
	}
	source := logKey(t.source, node)
	life, exists, err := t.life(ctx, source)
	if err != nil || !exists {
		return err
	}
	if err := t.copyFields(ctx, source, logKey(t.target, node), kv.Change{TTL: life}, ""); err != nil {
		return err
	}
	return t.apply(ctx, source, kv.Change{Drop: true})
}

// publish adds the heads that the target lacks.
func (t *treeMove) publish(ctx context.Context, claims []kv.Pair) error {
	var fields []string
	for _, claim := range claims {
		fields = append(fields, strings.TrimPrefix(claim.Field, claimPrefix))
	}
	present, err := t.get(ctx, t.target, kv.Change{Set: claims}.Size(), fields...)
	if err != nil {
		return err
	}
	c := kv.Change{If: []kv.Guard{kv.Present(arrivingField)}}
	for i, field := range fields {
		if present[i] == nil {
			c.If, c.Set = append(c.If, kv.Absent(field)), append(c.Set, kv.Pair{Field: field, Value: claims[i].Value})
		}
	}
	c.Add = []kv.Counter{{Field: liveField, N: int64(len(c.Set))}}
	return t.apply(ctx, t.target, c)
}

func (t *treeMove) release(ctx context.Context, claims []kv.Pair) error {
	c := kv.Change{If: []kv.Guard{t.stillOurs()}, Add: []kv.Counter{{Field: liveField, N: -int64(len(claims))}}}
	for _, claim := range claims {
		c.If, c.Delete = append(c.If, kv.Present(claim.Field)), append(c.Delete, claim.Field)
	}
	err := t.apply(ctx, t.source, c)
	if err == nil {
		t.moved.Responses += int64(len(claims))
	}
	return err
}
