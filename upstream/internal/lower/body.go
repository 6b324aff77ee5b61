package lower

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// worthSharing is the size from which bytes are referred to, and not copied.
const worthSharing = 256

// Body is a request body that is never joined into one buffer: it refers to the
// large slices that it is made of, and copies only what lies between them.
type Body struct {
	runs   [][][]byte // of chunks; never changed, since the cache shares them
	chunks [][]byte   // the run in the making
	glue   []byte     // copied bytes that are not yet a chunk
	size   int64
	listed bool // the open list has an entry
}

// Len returns the body's size.
func (b *Body) Len() int64 { return b.size }

// Reader returns a new reader of the whole body.
func (b *Body) Reader() *Reader { return &Reader{runs: b.runs} }

// seal ends the run in the making, and returns a copy of the body that can grow on its own.
func (b *Body) seal() Body {
	if len(b.chunks) > 0 || len(b.glue) > 0 {
		b.runs, b.chunks, b.glue = append(slices.Clip(b.runs), append(b.chunks, b.glue)), nil, nil
	}
	return *b
}

// close adds the list of the context to an opened body, and ends it.
func (b *Body) close(list *Body) {
	list.text("]}")
	b.seal()
	b.runs, b.size = append(b.runs, list.seal().runs...), b.size+list.size
}

// reserve makes room for n copied bytes, without moving those before them.
func (b *Body) reserve(n int) {
	const least, most = 512, 8 << 10
	if cap(b.glue)-len(b.glue) < n {
		b.chunks, b.glue = append(b.chunks, b.glue), make([]byte, 0, max(n, min(least+64*len(b.chunks), most)))
	}
	b.size += int64(n)
}

// text adds JSON syntax.
func (b *Body) text(s string) {
	b.reserve(len(s))
	b.glue = append(b.glue, s...)
}

// raw adds bytes that will not change.
func (b *Body) raw(p []byte) {
	if len(p) < worthSharing {
		b.reserve(len(p))
		b.glue = append(b.glue, p...)
		return
	}
	b.chunks, b.glue = append(b.chunks, b.glue, p), b.glue[len(b.glue):]
	b.size += int64(len(p))
}

// member adds syntax that ends in a colon, and a value; or nothing if the value is absent.
func (b *Body) member(name string, value rawjson.Value) {
	if len(value) > 0 {
		b.text(name)
		b.raw(value)
	}
}

// open starts the body with fields, and then the list of the context.
func (b *Body) open(fields rawjson.Object, list string) {
	b.text("{")
	for _, m := range fields {
		if len(m.Value) > 0 {
			b.raw(rawjson.Quote(m.Name))
			b.member(":", m.Value)
			b.text(",")
		}
	}
	b.text(`"` + list + `":[`)
}

// entry starts an entry of the list of the context.
func (b *Body) entry(start string) {
	if b.listed {
		b.text(",")
	}
	b.listed = true
	b.text(start)
}

// joined adds the text of some parts as the inside of a JSON string. separator
// is escaped.
func (b *Body) joined(parts []part, separator string) {
	more := false
	for _, p := range parts {
		if p.media != nil {
			continue
		}
		if more {
			b.text(separator)
		}
		b.raw(p.text)
		more = true
	}
}

// quoted adds the text of some parts as one JSON string.
func (b *Body) quoted(parts []part, separator string) {
	b.text(`"`)
	b.joined(parts, separator)
	b.text(`"`)
}
