package lower

import (
	"errors"
	"slices"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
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
