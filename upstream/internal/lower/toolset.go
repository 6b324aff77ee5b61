package lower

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

const maxToolName = 64

// defaultNamespace is Codex's name for no namespace.
const defaultNamespace = "functions"

// Toolset is the tools of one request, each under a name that is valid, unique,
// and the same from turn to turn.
type Toolset struct {
	all   []tool
	names map[toolKey]rawjson.Value // as JSON strings
	keys  map[string]toolKey
}

// newToolset gathers a request's tools and those in its context. On a clash the
// earlier keeps its name, so a tool that is found later renames no other.
func newToolset(declared []tool, pieces []*piece) *Toolset {
	s := &Toolset{names: map[toolKey]rawjson.Value{}, keys: map[string]toolKey{}}
	for _, t := range declared {
		if t.key.callType == wire.FunctionCall && t.key.namespace == "" {
			s.nameOf(t.key) // Name these first, so that a clash renames a tool that had to be changed anyway.
		}
	}
	place := map[toolKey]int{}
	add := func(tools []tool) {
		for _, t := range tools {
			if i, known := place[t.key]; known {
				s.all[i] = t
				continue
			}
			place[t.key], s.all = len(s.all), append(s.all, t)
			s.nameOf(t.key)
		}
	}
	add(declared)
	for _, p := range pieces {
		add(p.tools)
	}
	return s
}

// nameOf returns a tool's name for the upstream. It also names those that are
// in the history and no longer on offer.
func (s *Toolset) nameOf(key toolKey) rawjson.Value {
	if name, ok := s.names[key]; ok {
		return name
	}
	name := key.flatName()
	for attempt := 1; s.keys[name] != (toolKey{}); attempt++ {
		name = key.hashedName(attempt)
	}
	s.keys[name], s.names[key] = key, rawjson.Quote(name)
	return s.names[key]
}

func (k toolKey) joinedName() string {
	if k.namespace == "" || k.namespace == defaultNamespace {
		return k.name
	}
	return strings.TrimSuffix(k.namespace, "__") + "__" + k.name
}

// flatName is the name that a tool has unless it clashes.
func (k toolKey) flatName() string {
	if name := k.joinedName(); len(name) <= maxToolName && sanitize(name) == name {
		return name
	}
	return k.hashedName(0)
}

// hashedName keeps the end of a long name, which says what the tool does.
func (k toolKey) hashedName(attempt int) string {
	const head, tail = 16, 38
	name, hash := sanitize(k.joinedName()), sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", k.callType, k.namespace, k.name, attempt))
	if len(name) > head+tail {
		return fmt.Sprintf("%s_%.4x_%s", name[:head], hash, name[len(name)-tail:])
	}
	return fmt.Sprintf("%s_%.4x", name, hash)
}

func sanitize(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}

// Raise turns a function call item into the call of the tool that the client
// offered. A nil Toolset, and a name that it does not know, change nothing.
func (s *Toolset) Raise(item rawjson.Value) rawjson.Value {
	if s == nil {
		return item
	}
	key, ok := s.lookup(item.Get("name").Str())
	if !ok {
		return item
	}
	return raiseTo(key, item)
}

// raiseTo turns a function call item into a call of the given tool.
func raiseTo(key toolKey, item rawjson.Value) rawjson.Value {
	if b := builtinCalledBy(key.callType); b != nil {
		return b.raise(item)
	}
	arguments := item.Get("arguments")
	o := item.Object().With(rawjson.Text("type", key.callType), rawjson.Text("name", key.name))
	if key.namespace != "" {
		o = o.With(rawjson.Text("namespace", key.namespace))
	}
	switch key.callType {
	case wire.CustomCall:
		o = o.Without("arguments").With(rawjson.Field("input", customInput(arguments)))
	case wire.ToolSearchCall:
		object := rawjson.Value(arguments.Text())
		if !rawjson.IsObject(object) {
			object = rawjson.Object{rawjson.Field("query", arguments)}.Raw()
		}
		o = o.Without("name").With(rawjson.Text("execution", "client"), rawjson.Field("arguments", object))
	}
	return o.Raw()
}

// lookup also knows a tool by the names that prompts give it, if only one has them.
func (s *Toolset) lookup(name string) (toolKey, bool) {
	if key, ok := s.keys[name]; ok {
		// A shell that is only in the history may have been the vendor's, and is not for the client to run.
		isOffered := func(t tool) bool { return t.key == key }
		return key, key.callType == wire.FunctionCall || key.callType == wire.CustomCall || key == searchKey || slices.ContainsFunc(s.all, isOffered)
	}
	var found []toolKey
	for _, t := range s.all {
		if name == t.key.name || name == cmp.Or(t.key.namespace, defaultNamespace)+"."+t.key.name {
			found = append(found, t.key)
		}
	}
	if len(found) != 1 {
		return toolKey{}, false
	}
	return found[0], true
}

// customInput takes a custom tool's input out of a function's arguments. Models
// sometimes name the key otherwise, or leave out the JSON around it.
func customInput(arguments rawjson.Value) rawjson.Value {
	inner := rawjson.Value(arguments.Text())
	if !rawjson.Valid(inner) {
		return arguments
	}
	if members := inner.Object(); len(members) == 1 {
		inner = members[0].Value
	} else if input := members.Get(inputParameter); input != nil {
		inner = input
	}
	if inner.Kind() == '"' {
		return bytes.TrimSpace(inner)
	}
	return arguments
}
