package httpapi

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

func idsIn(items rawjson.Value) (ids []string) {
	for item := range items.Elements() {
		ids = append(ids, item.Get("id").Str())
	}
	return ids
}

func inputIDs(c *testkit.Client, turn testkit.Turn) []string {
	return idsIn(c.Do(http.MethodGet, "/responses/"+turn.ID()+"/input_items?order=asc", "").Body.Get("data"))
}

func TestItemThatComesBackKeepsItsID(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	c := r.client()
	first := c.Must(`"store":true,"input":"one"`)
	id := inputIDs(c, first)[0]
	for _, item := range []string{fmt.Sprintf(`{"id":%q}`, id), fmt.Sprintf(`{"id":%q,"role":"user","content":"one"}`, id)} {
		ids := inputIDs(c, c.Must(`"store":true,"input":[%s,%[1]s]`, item))
		if len(ids) != 2 || ids[0] != id || ids[1] == id {
			t.Errorf("%s, sent twice, is listed as %q", item, ids)
		}
		if sent := r.up.Last().Body; strings.Contains(string(sent), id[len("msg_"):]) {
			t.Errorf("the upstream got %s", sent)
		}
		if turn := c.Ask(`"previous_response_id":%q,"input":[%s]`, first.ID(), item); !strings.Contains(string(turn.Last()), "is a duplicate") {
			t.Errorf("%s was repeated in its own thread: %s", item, turn.Last())
		}
	}
}

func TestCompactionKeepsTheIDsOfMessages(t *testing.T) {
	t.Parallel()
	c := newRig(t, config{}).client()
	const mine = `{"id":"mine","role":"user","content":"x"}`
	turn := c.Must(`"store":true,"input":[%s,%s,%[2]s]`, testkit.User("one"), mine)
	reply := c.Do(http.MethodPost, "/responses/compact", fmt.Sprintf(`{"model":"m","previous_response_id":%q,"input":"two"}`, turn.ID()))
	if got, want := idsIn(reply.Body.Get("output")), inputIDs(c, turn); len(got) != 5 || !slices.Equal(got[:3], want) || got[3] == "" {
		t.Errorf("got %q, want it to start with %q", got, want)
	}
}

func TestShellPrefixesAndUnknownCursor(t *testing.T) {
	t.Parallel()
	c := newRig(t, config{}).client()
	made := c.Do(http.MethodPost, "/conversations", `{"items":[{"type":"shell_call","call_id":"c"},{"type":"shell_call_output","call_id":"c"}]}`)
	items := "/conversations/" + made.Body.Get("id").Str() + "/items"
	if ids := idsIn(c.Do(http.MethodGet, items, "").Body.Get("data")); len(ids) != 2 || ids[0][:4] != "sho_" || ids[1][:3] != "sh_" {
		t.Errorf("the ids are %q", ids)
	}
	for _, path := range []string{items, "/responses/" + c.Must(`"store":true,"input":"one"`).ID() + "/input_items"} {
		if reply := c.Do(http.MethodGet, path+"?after=msg_none", ""); reply.Status != http.StatusNotFound || reply.Body.Get("error", "param").Str() != "after" {
			t.Errorf("%s: %d %s", path, reply.Status, reply.Body)
		}
	}
}

func TestApprovalOfARequestThatIsListedUnderAnotherID(t *testing.T) {
	t.Parallel()
	const request = `{"type":"mcp_approval_request","id":"mcpr_a","name":"f","server_label":"x","arguments":"{}"}`
	for _, firstIsDeleted := range []bool{true, false} {
		r := newRig(t, config{upstream: upstream.Options{Profile: "native"}})
		c := r.client()
		conversation := c.Do(http.MethodPost, "/conversations", `{"items":[`+request+`]}`).Body.Get("id").Str()
		items := "/conversations/" + conversation + "/items"
		if firstIsDeleted {
			c.Do(http.MethodDelete, items+"/mcpr_a", "")
		}
		listed := c.Do(http.MethodPost, items, `{"items":[`+request+`]}`).Body.Get("first_id")
		c.Must(`"conversation":%q,"input":[{"type":"mcp_approval_response","approve":true,"approval_request_id":%s}]`, conversation, listed)
		// While the first request is there, its id would approve that one.
		if sent := r.up.Last().Body.Get("input"); strings.Contains(string(sent), `"approval_request_id":"mcpr_a"`) != firstIsDeleted {
			t.Errorf("the first is deleted: %t, and the upstream got %s", firstIsDeleted, sent)
		}
	}
}
