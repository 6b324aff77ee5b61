package lower

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

func contextOf(items ...rawjson.Value) (context []wire.Item) {
	for _, item := range items {
		context = append(context, wire.Item{JSON: item})
	}
	return context
}

func TestOnlyOurOwnSearchesAreUnfolded(t *testing.T) {
	search := rawjson.Value(`{"type":"web_search_call"}`)
	r := Request{Context: contextOf(search, wire.UserMessage(rawjson.Quote("go")))}
	if unfolded := r.Unfolded(); unfolded != nil {
		t.Errorf("a context with no carrier became %s", unfolded)
	}
	r.Context = append(r.Context, contextOf(search, seal.Carrier([]seal.Call{{ID: "a", Name: "n", Output: "o"}}))...)
	var types []string
	for _, item := range r.Unfolded() {
		types = append(types, item.JSON.Get("type").Str())
	}
	if want := []string{wire.SearchCall, wire.Message, wire.FunctionCall, wire.FunctionCallOutput}; !slices.Equal(types, want) {
		t.Errorf("got %q", types)
	}
}

func TestADamagedCarrierIsRefused(t *testing.T) {
	r := Request{Context: contextOf(seal.Carrier([]seal.Call{{}}))}
	if _, _, err := r.unfold(0, false); !errors.Is(err, errDamagedSeal) {
		t.Errorf("got %v", err)
	}
}

func TestTheMCPCallsOfAStepStayTogether(t *testing.T) {
	call := func(more string) rawjson.Value {
		return rawjson.Value(`{"type":"mcp_call","server_label":"s","name":"n","arguments":"{}"` + more + `}`)
	}
	one, two, approved := call(`,"output":"one"`), call(`,"output":"two"`), call(`,"output":"one","approval_request_id":"r"`)
	carrier := seal.Carrier([]seal.Call{tools.SealMCPCall(one, "a"), tools.SealMCPCall(two, "b")})
	for _, c := range []struct {
		items    []rawjson.Value
		keepsMCP bool
		want     string
	}{
		{[]rawjson.Value{one, two, carrier}, false, "a b a=one b=two"},
		{[]rawjson.Value{call(""), call(""), carrier}, false, "a b a=one b=two"},
		{[]rawjson.Value{one, call(`,"output":"trimmed"`), carrier}, false, "a b a=one b=trimmed"},
		{[]rawjson.Value{carrier}, false, ""},
		{[]rawjson.Value{one, two, carrier}, true, "mcp_call mcp_call"},
		{[]rawjson.Value{rawjson.Value(`{"type":"web_search_call"}`), two, carrier}, false, "web_search_call b b=two"},
		{[]rawjson.Value{approved, carrier}, false, callIDFor("r") + " " + callIDFor("r") + "=one"},
	} {
		r := Request{Context: contextOf(c.items...)}
		tools.RestoreMCPOutputs(r.Context)
		var read []string
		for position, item := range r.Context {
			items, isUnfolded, err := r.unfold(position, c.keepsMCP)
			if !isUnfolded || err != nil {
				read = append(read, item.JSON.Get("type").Str())
			}
			for _, item := range items {
				read = append(read, strings.TrimSuffix(item.Get("call_id").Str()+"="+item.Get("output").Str(), "="))
			}
		}
		if got := strings.Join(read, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.items, got, c.want)
		}
	}
}
