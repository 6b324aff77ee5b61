package resource

import (
	"bytes"
	"context"
	"errors"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

func conversation(id string, c *state.Conversation, err error) (rawjson.Value, error) {
	if err != nil {
		return nil, Explain(err, "Conversation", id)
	}
	return rawjson.Marshal(struct {
		ID        string        `json:"id"`
		Object    string        `json:"object"`
		CreatedAt int64         `json:"created_at"`
		Metadata  rawjson.Value `json:"metadata"`
	}{c.ID, "conversation", c.CreatedAt.Unix(), c.Metadata}), nil
}

func readMetadata(fields rawjson.Object) (rawjson.Value, error) {
	metadata := fields.Get("metadata").Or(rawjson.Value("{}"))
	return metadata, wire.CheckMetadata("metadata", metadata)
}

// readItems reads the items of a request on a conversation, which is "" if it is being made.
func (t Tenant) readItems(ctx context.Context, conversationID string, fields rawjson.Object) ([]wire.Item, error) {
	raws, err := wire.DecodeItems("items", fields.Get("items"))
	if err != nil {
		return nil, err
	}
	return t.Resolve(ctx, conversationID, "items", raws)
}

// CreateConversation makes a conversation from a request's body, which may be empty.
func (t Tenant) CreateConversation(ctx context.Context, body []byte) (rawjson.Value, error) {
	if len(bytes.TrimSpace(body)) == 0 {
		body = []byte("{}")
	}
	fields, err := wire.DecodeObject(body)
	if err != nil {
		return nil, err
	}
	metadata, err := readMetadata(fields)
	if err != nil {
		return nil, err
	}
	items, err := t.readItems(ctx, "", fields)
	if err != nil {
		return nil, err
	}
	c, err := t.Store.CreateConversation(ctx, t.Name, metadata, items)
	return conversation("", c, err)
}

// Conversation returns a conversation.
func (t Tenant) Conversation(ctx context.Context, id string) (rawjson.Value, error) {
	c, err := t.Store.Conversation(ctx, t.Name, id)
	return conversation(id, c, err)
}

// UpdateConversation replaces a conversation's metadata with that in a request's body.
func (t Tenant) UpdateConversation(ctx context.Context, id string, body []byte) (rawjson.Value, error) {
	fields, err := wire.DecodeObject(body)
	if err != nil {
		return nil, err
	}
	if fields.Get("metadata") == nil {
		return nil, wire.Missing("metadata")
	}
	metadata, err := readMetadata(fields)
	if err != nil {
		return nil, err
	}
	c, err := t.Store.UpdateConversation(ctx, t.Name, id, metadata)
	return conversation(id, c, err)
}

// DeleteConversation deletes a conversation.
func (t Tenant) DeleteConversation(ctx context.Context, id string) (rawjson.Value, error) {
	return deleted(id, "conversation.deleted"), Explain(t.Store.DeleteConversation(ctx, t.Name, id), "Conversation", id)
}

// AddConversationItems adds the items in a request's body, and lists them.
func (t Tenant) AddConversationItems(ctx context.Context, id string, body []byte) (rawjson.Value, error) {
	fields, err := wire.DecodeObject(body)
	if err != nil {
		return nil, err
	}
	if fields.Get("items").Null() {
		return nil, wire.Missing("items")
	}
	items, err := t.readItems(ctx, id, fields)
	if err != nil {
		return nil, err
	}
	added, err := t.Store.AddConversationItems(ctx, t.Name, id, items)
	return list(added, false), Explain(err, "Conversation", id)
}

// ConversationItem returns one item of a conversation.
func (t Tenant) ConversationItem(ctx context.Context, id, itemID string) (rawjson.Value, error) {
	item, err := t.Store.ConversationItem(ctx, t.Name, id, itemID)
	if errors.Is(err, state.ErrNoItem) {
		return nil, Explain(state.ErrNotFound, "Item", itemID)
	}
	if err != nil {
		return nil, Explain(err, "Conversation", id)
	}
	return wire.FullForm(item.JSON, itemID), nil
}

// DeleteConversationItem deletes one item, and returns the conversation.
func (t Tenant) DeleteConversationItem(ctx context.Context, id, itemID string) (rawjson.Value, error) {
	c, err := t.Store.DeleteConversationItem(ctx, t.Name, id, itemID)
	if err != nil {
		return nil, Explain(err, "Conversation item", itemID)
	}
	return conversation(id, c, nil)
}
