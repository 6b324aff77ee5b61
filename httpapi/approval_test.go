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

func TestApprovalsNameTheirRequestOnBothSides(t *testing.T) {
	t.Parallel()
	native := upstream.Options{Profile: "native"}
	setups := map[string]func(*testing.T) (*rig, *testkit.Upstream){
		"direct": func(t *testing.T) (*rig, *testkit.Upstream) {
			r := newRig(t, config{upstream: native})
			return r, r.up
		},
		"router": func(t *testing.T) (*rig, *testkit.Upstream) {
			up := testkit.NewUpstream(t)
			return serve(t, "", config{routes: &upstream.Routes{
				Providers: []upstream.Provider{{Name: "one", URL: up.URL, Options: native}, {Name: "two", URL: up.URL, Options: native}},
				Models:    []upstream.Model{{Name: "m", Provider: "one"}},
			}}), up
		},
		"link": func(t *testing.T) (*rig, *testkit.Upstream) {
			l := newLinkRig(t, config{upstream: native})
			return l.near, l.up
		},
	}
	for name, setup := range setups {
		for _, way := range []string{"chain", "replay", "reference", "conversation"} {
			t.Run(name+" "+way, func(t *testing.T) {
				r, up := setup(t)
				playApproval(t, &history{way: way, client: r.client()}, up)
			})
		}
	}
}

func playApproval(t *testing.T, h *history, up *testkit.Upstream) {
	sentItem := func(i int) rawjson.Value { return slices.Collect(up.Last().Body.Get("input").Elements())[i] }
	up.Then(testkit.Stream(testkit.Events(`{"type":"mcp_approval_request","name":"f","server_label":"x","arguments":"{}"}`)...))
	id := h.add(testkit.User("go")).Get("id").Str()

	// The upstream's answer names the request as it was sent, so a first try finds that out.
	approval := fmt.Sprintf(`{"type":"mcp_approval_response","approve":true,"approval_request_id":%q}`, id)
	up.Then(testkit.Refuse(http.StatusUnauthorized, "not yet"))
	h.client.Ask("%s", h.fields(approval))
	sentID := sentItem(1).Get("id").Str()
	if sentID != "up_0" && !strings.HasPrefix(sentID, "mcpr_") {
		t.Fatalf("the request went as %s", sentItem(1))
	}

	up.Then(testkit.Stream(testkit.Events(fmt.Sprintf(`{"type":"mcp_call","name":"f","approval_request_id":%q}`, sentID))...))
	if call := h.add(approval); call.Get("approval_request_id").Str() != id {
		t.Errorf("the client knows %s, and got %s", id, call)
	}
	h.add(testkit.User("more"))
	for _, i := range []int{2, 3} {
		if sentItem(i).Get("approval_request_id").Str() != sentItem(1).Get("id").Str() {
			t.Errorf("the upstream got %s", up.Last().Body.Get("input"))
		}
	}
}

// A history carries a thread from turn to turn in one of the ways that the API has.
type history struct {
	way    string
	client *testkit.Client
	link   string // the field that names what came before
	items  []string
}

func (h *history) fields(item string) string {
	if h.way == "conversation" && h.link == "" {
		h.link = fmt.Sprintf(`"conversation":%s,`, h.client.Do(http.MethodPost, "/conversations", "{}").Body.Get("id"))
	}
	return fmt.Sprintf(`%s"store":%t,"input":[%s]`, h.link, h.way != "replay", strings.Join(append(slices.Clone(h.items), item), ","))
}

// add runs a turn, and returns the one item of its answer.
func (h *history) add(item string) rawjson.Value {
	turn := h.client.Must("%s", h.fields(item))
	answer := turn.Items()[0]
	switch h.way {
	case "chain":
		h.link = fmt.Sprintf(`"previous_response_id":%q,`, turn.ID())
	case "replay":
		h.items = append(h.items, item, string(answer))
	case "reference":
		h.items = append(h.items, item, fmt.Sprintf(`{"id":%s}`, answer.Get("id")))
	}
	return answer
}
