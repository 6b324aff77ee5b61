package lower

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// An offer is a request's tools, lowered. Clients send the same ones with every turn,
// and Codex with a few MCP servers sends hundreds, so a thread keeps its last offer.
// It does not change once it is cached.
type offer struct {
	// These are what it was made from.
	list, choice rawjson.Value
	toolItems    []*piece // the pieces that offer tools

	tools      *tools.Set
	dropped    contract.Names
	hasGrammar bool
	functions  []Function
	chosen     tools.Choice
	search     rawjson.Value // as in [Settings]
	spelled    rawjson.Value // the functions in the dialect

	adapted     adapt.Rules                 // the adaptations that changed it
	callRequest Parts                       // system text in the place of a tool_choice that forces a call
	sentNames   map[tools.Key]tools.Renames // of each tool's renamed parameters, by the client's
	clientNames tools.Renames               // the reverse, for all the tools
}

// weight is about what an offer holds: its list, and that again as functions and in the dialect.
func (o *offer) weight() int64 {
	const perTool = 512
	if o == nil {
		return 0
	}
	return int64(len(o.list) + len(o.choice) + 2*len(o.spelled) + perTool*o.tools.Len())
}

// offerTools adds to the settings the request's tools and those in its context,
// as far as tool_choice leaves them on offer.
func (e *encoding) offerTools(s *Settings, fields rawjson.Object) error {
	toolItems, err := toolItemsIn(e.pieces)
	if err != nil {
		return err
	}
	list, choice := fields.Get("tools"), fields.Get("tool_choice").Or(nil)
	if o := e.offer; o == nil || !bytes.Equal(o.list, list) || !bytes.Equal(o.choice, choice) || !slices.Equal(o.toolItems, toolItems) {
		// These are copies, so that the cache does not keep the whole request alive.
		e.offer = &offer{list: bytes.Clone(list), choice: bytes.Clone(choice), toolItems: toolItems}
		if err := e.offer.lower(e.request, e.opts.Cache, e.accepts.Search); err != nil {
			return err
		}
		e.adaptOffer(e.offer)
	}
	o := e.offer
	e.adapted, e.renamed = e.adapted|o.adapted, o.clientNames
	// The history may call tools that are no longer on offer, and naming those changes the set.
	e.tools = o.tools.Clone()
	e.dropped = e.dropped.With(o.dropped...)
	if o.hasGrammar && e.request.ForProgram {
		e.drop(contract.Grammar)
	}
	s.Tools, s.ToolChoice, s.ChosenTool, s.offer = o.functions, o.chosen.Mode, o.chosen.Only, o
	s.Search, s.ParallelCalls = o.search, fields.Get("parallel_tool_calls").Or(nil)
	return nil
}

// lower fills in an offer from what it is made of. For a request with NoTools it only names the tools.
func (o *offer) lower(r *Request, cache *Cache, takesSearch bool) (err error) {
	var found [][]tools.Tool
	for _, p := range o.toolItems {
		found = append(found, p.tools)
	}
	o.tools = tools.NewSet(readTools(o.list, func(name string) { o.dropped = o.dropped.With(name) }), found...)
	if r.NoTools {
		return nil
	}
	o.tools.RewriteSchemas(cache, r.Tenant)
	err = o.choose(takesSearch)
	o.hasGrammar = slices.ContainsFunc(o.chosen.Offered, func(t tools.Tool) bool { return t.HasGrammar })
	return err
}

// SpellTools returns the tools as an array, in which spell has written each. The result is
// kept for the thread's next request, so it must depend only on its arguments and the adaptations.
func (s *Settings) SpellTools(spell func(f Function, isLast bool) rawjson.Value) rawjson.Value {
	if len(s.Tools) == 0 {
		return nil
	}
	if s.offer.spelled == nil {
		spelled := make([]rawjson.Value, len(s.Tools))
		for i, f := range s.Tools {
			spelled[i] = spell(f, i == len(s.Tools)-1)
		}
		s.offer.spelled = rawjson.Array(spelled...)
	}
	return s.offer.spelled
}

// toolItemsIn returns the pieces that offer tools. A context gathers those over many
// requests, so they have a bound. Too many are called an overflow, so that Codex compacts.
func toolItemsIn(pieces []*piece) (toolItems []*piece, _ error) {
	found := 0
	for _, p := range pieces {
		if len(p.tools) > 0 {
			toolItems, found = append(toolItems, p), found+len(p.tools)
		}
	}
	if found > wire.MaxFoundTools {
		return nil, wire.Errorf(http.StatusBadRequest, wire.CodeOverflow, "The context's items hold %d tools. statefuld's limit is %d.", found, wire.MaxFoundTools).On("input")
	}
	return toolItems, nil
}
