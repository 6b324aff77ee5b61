package rawjson

import "strings"

// A path is the name of a member, or "object.member" for a member of a member.

// GetPath returns the value at a path, or nil.
func (o Object) GetPath(path string) Value {
	if name, member, nested := strings.Cut(path, "."); nested {
		return o.Get(name).Get(member)
	}
	return o.Get(path)
}

// WithPath returns the object with a member whose name is a path.
func (o Object) WithPath(m Member) Object {
	if name, member, nested := strings.Cut(m.Name, "."); nested {
		m = Field(name, o.Get(name).Object().With(Field(member, m.Value)).Raw())
	}
	return o.With(m)
}

// WithoutPaths returns the object less the values at some paths.
func (o Object) WithoutPaths(paths ...string) Object {
	for _, path := range paths {
		name, member, nested := strings.Cut(path, ".")
		if inner := o.Get(name); !nested {
			o = o.Without(name)
		} else if inner.Get(member) != nil {
			o = o.With(Field(name, inner.Object().Without(member).Raw()))
		}
	}
	return o
}
