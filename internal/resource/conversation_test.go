package resource

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

func conversationOf(t *testing.T, item string) (Tenant, string) {
	t.Helper()
	store, err := state.Open(t.Context(), "memory", state.Options{})
	testkit.Must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	c, err := store.CreateConversation(t.Context(), "", []byte("{}"), []wire.Item{{JSON: []byte(item)}})
	testkit.Must(t, err)
	return Tenant{Store: store, MaxSize: 1 << 20}, c.ID
}

func TestDeepItemIsListed(t *testing.T) {
	deep := strings.Repeat("[", 9999) + strings.Repeat("]", 9999)
	tenant, id := conversationOf(t, `{"type":"mcp_list_tools","x":`+deep+`}`)
	page, err := tenant.ConversationItems(t.Context(), id, state.Page{Limit: 1})
	if err != nil || !bytes.Contains(page, []byte(deep)) {
		t.Errorf("got %.100s, %v", page, err)
	}
}

func TestReferenceToAClientsID(t *testing.T) {
	tenant, id := conversationOf(t, `{"id":"mine","role":"user","content":"hello"}`)
	const body = `{"items":[{"type":"item_reference","id":%q}]}`
	added, err := tenant.AddConversationItems(t.Context(), id, fmt.Appendf(nil, body, "mine"))
	testkit.Must(t, err)
	copyID := added.Get("first_id").Str()
	if !bytes.Contains(added, []byte("hello")) || copyID == "mine" {
		t.Errorf("got %s", added)
	}
	_, err = tenant.CreateConversation(t.Context(), fmt.Appendf(nil, body, copyID))
	testkit.Must(t, err)
	if _, err := tenant.AddConversationItems(t.Context(), id, fmt.Appendf(nil, body, "unknown")); err == nil {
		t.Error("an unknown id was resolved")
	}
	tenant.MaxSize = 10
	if _, err := tenant.AddConversationItems(t.Context(), id, fmt.Appendf(nil, body, "mine")); err == nil {
		t.Error("a reference was expanded past the limit")
	}
}
