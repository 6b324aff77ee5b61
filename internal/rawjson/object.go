package rawjson

import (
	"bytes"
	"slices"
)

// Member is one name and value of a JSON object.
type Member struct {
	Name  string
	Value Value
}

// Field returns a member.
func Field(name string, value Value) Member { return Member{name, value} }

// Text returns a member whose value is a string.
func Text(name, text string) Member { return Member{name, Quote(text)} }

// Object is a JSON object that keeps its order, and members that we do not know.
// Its methods never change it.
type Object []Member

// Object splits an object into members, whose values are slices of r.
func (r Value) Object() Object {
	var o Object
	for name, value := range r.members {
		o = append(o, Member{string(name), value})
	}
	return o
}

// Get returns the value of a member, or nil.
func (o Object) Get(name string) Value {
	if i := o.index(name); i >= 0 {
		return o[i].Value
	}
	return nil
}

func (o Object) index(name string) int {
	return slices.IndexFunc(o, func(m Member) bool { return m.Name == name })
}

// With returns the object with these members, each in its old place if it had one.
func (o Object) With(members ...Member) Object {
	o = append(make(Object, 0, len(o)+len(members)), o...)
	for _, m := range members {
		if i := o.index(m.Name); i >= 0 {
			o[i] = m
		} else {
			o = append(o, m)
		}
	}
	return o
}

// Without returns the object less the named members.
func (o Object) Without(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return slices.Contains(names, m.Name) })
}

// Raw encodes the object. Members with an absent value are left out.
func (o Object) Raw() Value {
	size := 2
	for _, m := range o {
		size += len(m.Name) + len(m.Value) + len(`"":,`)
	}
	b := o.AppendMembers(make([]byte, 0, size+1))
	if len(b) == 0 {
		return Value("{}")
	}
	b[0] = '{'
	return append(b, '}')
}

// AppendMembers appends the members to an open object, each after a comma.
func (o Object) AppendMembers(dst []byte) []byte {
	for _, m := range o {
		if len(m.Value) > 0 {
			dst = append(AppendQuote(append(dst, ','), m.Name), ':')
			dst = append(dst, m.Value...)
		}
	}
	return dst
}

// AppendMerged appends one object with the members of all the given ones,
// without scanning them. No name may be in two.
func AppendMerged(dst []byte, objects ...Value) []byte {
	size := len("{}")
	for _, object := range objects {
		size += len(object)
	}
	dst = append(slices.Grow(dst, size), '{')
	start := len(dst)
	for _, object := range objects {
		if object = bytes.TrimSpace(object); len(object) < 2 {
			continue
		}
		members := bytes.TrimSpace(object[1 : len(object)-1])
		if len(members) > 0 && len(dst) > start {
			dst = append(dst, ',')
		}
		dst = append(dst, members...)
	}
	return append(dst, '}')
}
