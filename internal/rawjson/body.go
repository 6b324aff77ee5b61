package rawjson

import (
	"slices"
)

// This file builds the JSON body of an upstream request without joining it
// into one buffer. A context can be many megabytes, and most of it is the same
// from turn to turn, so a body refers to large slices where they already are,
// and copies only the syntax between them.

// worthSharing is the size from which bytes are referred to, and not copied.
const worthSharing = 256

// Body is a JSON object that ends in one long list, or a part of such an object.
// The zero value is empty.
type Body struct {
	frozen   [][][]byte // runs of chunks that never change, because other bodies share them
	chunks   [][]byte   // the run that is being written
	copied   []byte     // copied bytes that are not yet a chunk
	size     int64
	hasEntry bool // the next entry of the list needs a comma before it
}

// List returns an empty part of a list. afterEntry says that it will follow an
// entry that is written elsewhere.
func List(afterEntry bool) Body { return Body{hasEntry: afterEntry} }

// Len returns the body's size.
func (b *Body) Len() int64 { return b.size }

// Reader returns a new reader of a body that has been closed.
func (b *Body) Reader() *BodyReader { return &BodyReader{runs: b.frozen} }

// Freeze returns a copy of the body that shares its bytes. Both can then grow
// without changing the other.
func (b *Body) Freeze() Body {
	if len(b.chunks) > 0 || len(b.copied) > 0 {
		b.frozen = append(slices.Clip(b.frozen), append(b.chunks, b.copied))
		b.chunks, b.copied = nil, nil
	}
	return *b
}

// Open starts the body with fields, and then opens the list under its name.
func (b *Body) Open(fields Object, listName string) {
	b.Syntax("{")
	for _, m := range fields {
		if len(m.Value) > 0 && m.Name != listName {
			b.Raw(Quote(m.Name))
			b.Member(":", m.Value)
			b.Syntax(",")
		}
	}
	b.Syntax(`"` + listName + `":[`)
}

// Close adds the entries of the list to an opened body, and ends it.
func (b *Body) Close(list *Body) {
	list.Syntax("]}")
	b.Freeze()
	b.frozen = append(b.frozen, list.Freeze().frozen...)
	b.size += list.size
}

// Entry starts an entry of the list with some syntax.
func (b *Body) Entry(start string) {
	if b.hasEntry {
		b.Syntax(",")
	}
	b.hasEntry = true
	b.Syntax(start)
}

// Syntax adds JSON as it is written.
func (b *Body) Syntax(s string) {
	b.reserve(len(s))
	b.copied = append(b.copied, s...)
}

// Raw adds JSON, or a piece of a JSON string. The bytes must never change.
func (b *Body) Raw(p []byte) {
	if len(p) < worthSharing {
		b.reserve(len(p))
		b.copied = append(b.copied, p...)
		return
	}
	b.chunks = append(b.chunks, b.copied, p)
	b.copied = b.copied[len(b.copied):]
	b.size += int64(len(p))
}

// Member adds syntax that ends in a colon, and then a value. It adds nothing if
// the value is absent.
func (b *Body) Member(name string, value Value) {
	if len(value) > 0 {
		b.Syntax(name)
		b.Raw(value)
	}
}

// reserve makes room for n copied bytes, without moving those before them.
func (b *Body) reserve(n int) {
	const least, most = 512, 8 << 10
	if cap(b.copied)-len(b.copied) < n {
		room := max(n, min(least+64*len(b.chunks), most))
		b.chunks = append(b.chunks, b.copied)
		b.copied = make([]byte, 0, room)
	}
	b.size += int64(n)
}
