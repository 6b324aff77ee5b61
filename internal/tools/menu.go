package tools

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Menu is the tools that one answer may call, for a call that no server has vouched for
// because the model wrote it as text. Few answers have one, so the tools are gathered only
// when they are asked about. It is for one goroutine.
type Menu struct {
	Gather func() *Set
	Choice rawjson.Value // the request's tool_choice, or nil
	Native bool          // the upstream knows the tools as the client wrote them, and not as functions

	set      *Set
	callable []Tool
}

func (m *Menu) tools() []Tool {
	if m.set != nil {
		return m.callable
	}
	m.set = m.Gather()
	choice, _ := m.set.Choose(m.Choice) // A choice that cannot be met offers nothing.
	for _, t := range choice.Offered {
		if choice.Mode.Str() != "none" && (choice.Only == nil || slices.Equal(choice.Only, m.set.NameOf(t.Key))) {
			m.callable = append(m.callable, t)
		}
	}
	return m.callable
}

// IsEmpty reports whether the answer may call no tool at all.
func (m *Menu) IsEmpty() bool { return len(m.tools()) == 0 }

// Call returns the item that the upstream would have sent for a call, or nil if the name is not
// on the menu. untyped says that every argument is a string for want of a way to write other types.
func (m *Menu) Call(name string, arguments rawjson.Value, untyped bool) rawjson.Value {
	callable := m.tools()
	key, ok := m.set.lookup(name)
	at := slices.IndexFunc(callable, func(t Tool) bool { return t.Key == key })
	if !ok || at < 0 {
		return nil
	}
	if untyped {
		arguments = MendTypes(arguments, callable[at].Parameters)
	}
	call := rawjson.Object{
		rawjson.Text("type", wire.FunctionCall), rawjson.Field("name", m.set.NameOf(key)), rawjson.Field("arguments", rawjson.Quote(arguments)),
	}.Raw()
	if m.Native {
		return key.Raise(call)
	}
	return call
}
