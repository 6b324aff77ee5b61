package tools

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

const maxToolName = 64

// defaultNamespace is Codex's name for no namespace.
const defaultNamespace = "functions"

// A Set is the tools of one request, each under a name that is valid, unique,
// and the same from turn to turn.
type Set struct {
	all   []Tool
	names map[Key]rawjson.Value // as JSON strings
	keys  map[string]Key
}

// NewSet gathers a request's tools and those in its context. On a clash the
// earlier keeps its name, so a tool that is found later renames no other.
func NewSet(declared []Tool, found ...[]Tool) *Set {
	s := &Set{names: map[Key]rawjson.Value{}, keys: map[string]Key{}}
	for _, t := range declared {
		if t.Key.CallType == wire.FunctionCall && t.Key.Namespace == "" {
			s.NameOf(t.Key) // Name these first, so that a clash renames a tool that had to be changed anyway.
		}
	}
	place := map[Key]int{}
	add := func(tools []Tool) {
		for _, t := range tools {
			if i, known := place[t.Key]; known {
				s.all[i] = t
				continue
			}
			place[t.Key], s.all = len(s.all), append(s.all, t)
			s.NameOf(t.Key)
		}
	}
	add(declared)
	for _, tools := range found {
		add(tools)
	}
	return s
}

// SetOf gathers the tools of some lists, and passes over those that only a vendor can run.
func SetOf(lists ...rawjson.Value) *Set {
	var all []Tool
	for _, list := range lists {
		all = append(all, Flatten(list, func(Omission) {})...)
	}
	return NewSet(all)
}

// Clone returns a set that can name further tools without a change to this one.
func (s *Set) Clone() *Set {
	return &Set{all: s.all, names: maps.Clone(s.names), keys: maps.Clone(s.keys)}
}

// Len returns the number of tools, without those that are only in the history.
func (s *Set) Len() int { return len(s.all) }

// NameOf returns a tool's name for the upstream. It also names those that are
// in the history and no longer on offer.
func (s *Set) NameOf(key Key) rawjson.Value {
	if name, ok := s.names[key]; ok {
		return name
	}
	name := key.flatName()
	for attempt := 1; s.keys[name] != (Key{}); attempt++ {
		name = key.hashedName(attempt)
	}
	s.keys[name], s.names[key] = key, rawjson.Quote(name)
	return s.names[key]
}

// IsInNamespace reports whether the tool is one of a named group.
func (k Key) IsInNamespace() bool { return k.Namespace != "" && k.Namespace != defaultNamespace }

func (k Key) joinedName() string {
	if !k.IsInNamespace() {
		return k.Name
	}
	return strings.TrimSuffix(k.Namespace, "__") + "__" + k.Name
}

// flatName is the name that a tool has unless it clashes.
func (k Key) flatName() string {
	if name := k.joinedName(); len(name) <= maxToolName && sanitize(name) == name {
		return name
	}
	return k.hashedName(0)
}

// hashedName keeps the end of a long name, which says what the tool does.
func (k Key) hashedName(attempt int) string {
	const head, tail = 16, 38
	name, hash := sanitize(k.joinedName()), sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", k.CallType, k.Namespace, k.Name, attempt))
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
