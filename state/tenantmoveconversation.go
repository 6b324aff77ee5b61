package state

import (
	"context"
	"fmt"

	"github.com/statefuld/statefuld/state/internal/kv"
)

// moveConversation moves a conversation as a whole, unless a turn is running on it.
func (m *tenantMove) moveConversation(ctx context.Context, name string) error {
	claimed, err := m.claimConversation(ctx, name)
	if err != nil || claimed == nil {
		return err
	}
	label, err := labelOfConversation(claimed)
	if err != nil {
		return err
	}
	// The next turn builds on the last response's record, so that must be there first.
	if label.Last != "" {
		if err := m.moveTree(ctx, label.Last); err != nil {
			return err
		}
	}
	// If the target has a head, a move that was cut short has published it, and it may have changed since.
	if err := m.publishConversation(ctx, name, claimed); err != nil && conflictOf(err) != conversationField {
		return err
	}
	err = m.apply(ctx, keyOf(m.from, name), kv.Change{If: []kv.Guard{kv.Equal(claimPrefix+conversationField, claimed)}, Drop: true})
	if err == nil {
		m.moved.Conversations++
		m.moved.Bytes += label.Size
	}
	return err
}

// claimConversation returns the claimed head, or nil if the conversation is in use or gone.
func (m *tenantMove) claimConversation(ctx context.Context, name string) ([]byte, error) {
	source, target := keyOf(m.from, name), keyOf(m.to, name)
	values, err := m.get(ctx, source, 0, conversationField, claimPrefix+conversationField)
	if err != nil {
		return nil, err
	}
	stored, claimed := values[0], values[1]
	if stored == nil {
		return claimed, nil
	}
	label, err := labelOfConversation(stored)
	if err != nil {
		return nil, err
	}
	// A turn takes the lock and then changes the head, so one that starts after this check fails the claim.
	if held, err := m.held(ctx, lockKey(source)); err != nil || held {
		return nil, err
	}
	present, err := m.get(ctx, target, 0, conversationField)
	if err != nil {
		return nil, err
	}
	if present[0] != nil { // as after Redis has lost writes
		if other, err := labelOfConversation(present[0]); err != nil || other.Revision != label.Revision {
			return nil, fmt.Errorf("both tenants have a copy of one conversation, and the two differ; delete one of the keys %s and %s", source, target)
		}
	}
	return stored, m.claim(ctx, source, []kv.Pair{{Field: conversationField, Value: stored}})
}

func (m *tenantMove) publishConversation(ctx context.Context, name string, head []byte) error {
	source, target := keyOf(m.from, name), keyOf(m.to, name)
	if err := m.apply(ctx, target, kv.Change{If: []kv.Guard{kv.Absent(conversationField)}, Set: arriving()}); err != nil {
		return err
	}
	unpublished := []kv.Guard{kv.Absent(conversationField), kv.Present(arrivingField)}
	if err := m.copyFields(ctx, source, target, kv.Change{If: unpublished}, kv.RecordPrefix, journalPrefix); err != nil {
		return err
	}
	// The copy is whole only if the source outlasted it, which another move or a deletion may have prevented.
	if err := m.apply(ctx, source, kv.Change{If: []kv.Guard{kv.Equal(claimPrefix+conversationField, head)}}); err != nil {
		return err
	}
	return m.apply(ctx, target, kv.Change{If: unpublished, Set: []kv.Pair{{Field: conversationField, Value: head}}, Delete: []string{arrivingField}})
}
