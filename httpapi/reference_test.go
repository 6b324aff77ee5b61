package httpapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestReferencesPastTheLimitAreRefusedBeforeTheyAreExpanded(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{Options: Options{MaxRequestSize: 10_000}})
	r.up.Then(testkit.Say(strings.Repeat("x", 3000)))
	c := r.client()
	reference := fmt.Sprintf(`{"id":%s},`, c.Must(`"input":"go"`).Items()[0].Get("id"))
	// The last reference names nothing, which would be a 404 if it were reached.
	items := "[" + strings.Repeat(reference, 4) + `{"id":"msg_none"}]`
	for path, body := range map[string]string{"/responses": `{"model":"m","input":` + items + `}`, "/conversations": `{"items":` + items + `}`} {
		if reply := c.Do(http.MethodPost, path, body); reply.Status != http.StatusBadRequest || reply.Body.Get("error", "code").Str() != wire.CodeOverflow {
			t.Errorf("%s: %d %s", path, reply.Status, reply.Body)
		}
	}
}

func TestATurnCanReferToAnItemOfItsConversation(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	c := r.client()
	conversation := c.Do(http.MethodPost, "/conversations", `{"items":[{"id":"mine","role":"user","content":"again"}]}`).Body.Get("id")
	c.Must(`"conversation":%s,"input":[{"type":"item_reference","id":"mine"}]`, conversation)
	r.up.WantContext(t, "user: again", "user: again")
}

func TestReferencesInsideAndOutsideAConversationShareOneLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{Options: Options{MaxRequestSize: 10_000}})
	text := strings.Repeat("x", 3000)
	r.up.Then(testkit.Say(text))
	c := r.client()
	outside := c.Must(`"input":"go"`).Items()[0].Get("id")
	conversation := c.Do(http.MethodPost, "/conversations", `{"items":[{"id":"mine","role":"user","content":"`+text+`"}]}`).Body.Get("id")
	// The last reference names nothing, which would be a 404 if it were reached.
	turn := c.Ask(`"conversation":%s,"input":[{"id":"mine"},{"id":"mine"},{"id":%[2]s},{"id":%[2]s},{"id":"msg_none"}]`, conversation, outside)
	if turn.Code() != wire.CodeOverflow {
		t.Errorf("got %s", turn.Last())
	}
}
