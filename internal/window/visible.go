package window

import (
	"cmp"
	"errors"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
)

// Visible returns what a model reads of a context. That is all of it, unless it has
// the item of an automatic compaction. The last such item hides what comes before
// it, apart from standing items, and is replaced by what it carries.
func Visible(context []wire.Item) ([]wire.Item, error) { return VisibleAfter(context, &Searched{}) }

// Searched is what a search of a context for compaction items has found. A response's
// children all start with its context, so they need search only what they add.
type Searched struct {
	length      int
	compactions []int // their positions
}

// VisibleAfter is [Visible] for a context whose start has been searched. It extends the search to the rest.
func VisibleAfter(context []wire.Item, s *Searched) ([]wire.Item, error) {
	last, err := lastWindow(context, s)
	if last == nil {
		return context, err
	}
	own, dropped := standingIn(context[:last.position]), droppedStanding(context, s, last)
	var visible []wire.Item
	for _, item := range slices.Concat(own, untrusted(dropped), []rawjson.Value{SummaryItem(last.summary)}, untrusted(last.kept)) {
		visible = append(visible, wire.Item{JSON: item})
	}
	return append(visible, context[last.position+1:]...), nil
}

// SummaryItem returns a compaction item that holds a summary and hides nothing.
func SummaryItem(summary string) rawjson.Value {
	return compactionItem(seal.Data{Summary: summary}.String())
}

func compactionItem(sealed string) rawjson.Value {
	return rawjson.Object{rawjson.Text("type", wire.Compaction), rawjson.Text("encrypted_content", sealed)}.Raw()
}

// An openWindow is what the item of an automatic compaction carries.
type openWindow struct {
	position       int
	summary        string
	standing, kept []rawjson.Value
}

// lastWindow opens the last automatic compaction of a context. It returns nil if there is none.
func lastWindow(context []wire.Item, s *Searched) (*openWindow, error) {
	for ; s.length < len(context); s.length++ {
		if context[s.length].JSON.Get("type").Str() == wire.Compaction {
			s.compactions = append(slices.Clip(s.compactions), s.length) // Other children share the slice.
		}
	}
	for _, position := range slices.Backward(s.compactions) {
		w, err := open(context[position].JSON.Get("encrypted_content"))
		if err != nil {
			return nil, wire.BadParam("input", "cannot be read: item %d of the context has an encrypted_content of statefuld's that is damaged.", position)
		}
		if w != nil {
			w.position = position
			return w, nil
		}
	}
	return nil, nil
}

func open(encrypted rawjson.Value) (*openWindow, error) {
	sealed, err := seal.OpenWindow(encrypted)
	if sealed == nil || err != nil {
		return nil, err
	}
	standing, standingErr := carriedItems(sealed.Standing)
	kept, keptErr := carriedItems(sealed.Kept)
	return &openWindow{summary: sealed.Summary, standing: standing, kept: kept}, cmp.Or(standingErr, keptErr)
}

// carriedItems holds the items in a seal to the rules for a client's input, whose references are long resolved.
func carriedItems(array rawjson.Value) ([]rawjson.Value, error) {
	items, err := wire.DecodeItems("seal", array)
	if slices.ContainsFunc(items, func(item rawjson.Value) bool { return wire.HeaderOf(item).Type == wire.ItemReference }) {
		return nil, errors.New("a seal cannot refer to an item")
	}
	return items, err
}

// standingIn returns the system text, tools and settings among some items.
func standingIn(items []wire.Item) (standing []rawjson.Value) {
	for _, item := range items {
		if raw := item.JSON; roleOf(wire.HeaderOf(raw)) == Standing {
			standing = append(standing, raw)
		} else if tools := foundTools(raw); tools != nil {
			standing = append(standing, tools)
		}
	}
	return standing
}

// droppedStanding returns the standing items that only the seals of a searched context still have.
// A client may have dropped all before an earlier compaction than the last, and added system
// text since. That text is new, and does not take the place of what was dropped.
func droppedStanding(context []wire.Item, s *Searched, last *openWindow) (dropped []rawjson.Value) {
	for _, position := range s.compactions {
		if position == last.position {
			break
		}
		// A damaged seal that a later one hides is no reason to refuse the request.
		if first, err := open(context[position].JSON.Get("encrypted_content")); first != nil && err == nil {
			dropped = first.missingFrom(standingIn(context[:position]))
			break
		}
	}
	return append(dropped, last.missingFrom(slices.Concat(standingIn(context[:last.position]), dropped))...)
}

// missingFrom returns the standing items of each type of which the client has kept
// none. A client that sends system text of its own may have changed it on purpose.
func (w *openWindow) missingFrom(own []rawjson.Value) []rawjson.Value {
	hasType := map[string]bool{}
	for _, item := range own {
		hasType[wire.HeaderOf(item).Type] = true
	}
	return slices.DeleteFunc(slices.Clone(w.standing), func(item rawjson.Value) bool { return hasType[wire.HeaderOf(item).Type] })
}

// untrusted takes the authority from items that come out of a seal, since anyone can
// write one. System text becomes user text, and only tools that the client runs stay.
func untrusted(items []rawjson.Value) []rawjson.Value {
	safe := make([]rawjson.Value, len(items))
	for i, item := range items {
		switch h := wire.HeaderOf(item); {
		case h.Type == wire.Message && roleOf(h) == Standing:
			safe[i] = item.Object().With(rawjson.Text("role", "user")).Raw()
		case item.Get("tools") != nil:
			safe[i] = item.Object().With(rawjson.Field("tools", clientTools(item.Get("tools")))).Raw()
		default:
			safe[i] = item
		}
	}
	return safe
}

func clientTools(tools rawjson.Value) rawjson.Value {
	return rawjson.Array(slices.DeleteFunc(slices.Collect(tools.Elements()), func(tool rawjson.Value) bool {
		return !slices.Contains([]string{"function", "custom", "namespace"}, tool.Get("type").Str()) && tool.Get("execution").Str() != "client"
	})...)
}
