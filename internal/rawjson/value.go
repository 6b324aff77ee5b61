// Package rawjson reads and builds JSON without decoding it. Most of a request
// is text that statefuld only carries, so a value is a slice of the bytes that
// it arrived in, and is never copied on its way.
package rawjson

import (
	"bytes"
	"iter"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is one JSON value as it was written; empty means absent.
//
// Its methods find their way through a value that [Validate] has accepted, and
// return slices of it. A value of the wrong kind reads as the zero value. On
// invalid JSON the results are meaningless, but nothing panics.
type Value []byte

// Kind returns the value's first byte, '0' for any number, and 0 if it is absent.
func (r Value) Kind() byte {
	i := skipSpace(r, 0)
	switch {
	case i == len(r):
		return 0
	case r[i] == '-' || r[i] >= '0' && r[i] <= '9':
		return '0'
	}
	return r[i]
}

// Null reports whether the value is null or absent.
func (r Value) Null() bool { return r.Kind() == 0 || r.Kind() == 'n' }

// Blank reports whether the value is null, absent, "" or [].
func (r Value) Blank() bool {
	if r.Kind() == '[' {
		return r[skipSpace(r, 0)+1:].Kind() == ']'
	}
	return r.Null() || string(r) == `""`
}

// Members yields the names and values of an object, in order.
func (r Value) Members() iter.Seq2[[]byte, Value] {
	// This is a function literal so that the compiler inlines it. A method value
	// would move the variables of the caller's loop to the heap.
	return func(yield func([]byte, Value) bool) { r.members(yield) }
}

func (r Value) members(yield func([]byte, Value) bool) {
	if r.Kind() != '{' {
		return
	}
	for i := skipSpace(r, skipSpace(r, 0)+1); i < len(r) && r[i] == '"'; {
		nameEnd := stringEnd(r, i)
		start := skipSpace(r, skipSpace(r, nameEnd)+1)
		end := valueEnd(r, start)
		if !yield(r[i:nameEnd].Text(), r[start:end:end]) {
			return
		}
		i = nextEntry(r, end)
	}
}

// Elements yields the elements of an array, in order.
func (r Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) { r.elements(yield) }
}

func (r Value) elements(yield func(Value) bool) {
	if r.Kind() != '[' {
		return
	}
	for i := skipSpace(r, skipSpace(r, 0)+1); i < len(r) && r[i] != ']'; {
		end := valueEnd(r, i)
		if !yield(r[i:end:end]) {
			return
		}
		i = nextEntry(r, end)
	}
}

// Get follows a path of member names, and returns nil where it ends early.
func (r Value) Get(path ...string) Value {
	for _, step := range path {
		var found Value
		for name, value := range r.members {
			if string(name) == step {
				found = value
				break
			}
		}
		r = found
	}
	return r
}

// First returns the first element of an array, or nil.
func (r Value) First() Value {
	for element := range r.elements {
		return element
	}
	return nil
}

// OffsetOf returns where a slice of r begins, or -1 if part is empty or lies elsewhere.
func (r Value) OffsetOf(part Value) int {
	for at := 0; at < len(r) && len(part) > 0; at++ {
		if &r[at] == &part[0] {
			return at
		}
	}
	return -1
}

// Or returns r, or fallback where r is null or absent.
func (r Value) Or(fallback Value) Value {
	if r.Null() {
		return fallback
	}
	return r
}

// Escaped returns what stands between a string's quotes.
func (r Value) Escaped() []byte {
	if len(r) < 2 || r[0] != '"' {
		return nil
	}
	return r[1 : len(r)-1 : len(r)-1]
}

// Text returns a string's text. It is a slice of r where nothing is escaped.
func (r Value) Text() []byte {
	inner := r.Escaped()
	if bytes.IndexByte(inner, '\\') < 0 {
		return inner
	}
	// The only error on valid JSON is a lone surrogate, which becomes U+FFFD.
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(inner)), r)
	return text
}

// Str returns a string's text.
func (r Value) Str() string { return string(r.Text()) }

// Count returns a whole number that is not negative, or -1. It also takes the
// forms 7.0 and "7", which some servers write.
func (r Value) Count() int {
	if r.Kind() == '"' {
		r = r.Escaped()
	}
	if r.Kind() != '0' {
		return -1
	}
	if n, ok := smallNumber(r); ok {
		return n
	}
	f, err := strconv.ParseFloat(string(r), 64)
	if err != nil || f < 0 || f > 1<<53 || f != math.Trunc(f) {
		return -1
	}
	return int(f)
}

// smallNumber is the fast path for a number of plain digits, because every delta
// has several such indexes.
func smallNumber(digits []byte) (n int, ok bool) {
	for i, c := range digits {
		if c < '0' || c > '9' || i == 9 {
			return 0, false
		}
		n = n*10 + int(c-'0')
	}
	return n, true
}

func skipSpace(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' {
		i++
	}
	return min(i, len(b))
}

// nextEntry steps over the comma after an entry, or to the end if there is none.
func nextEntry(b []byte, i int) int {
	if i = skipSpace(b, i); i < len(b) && b[i] == ',' {
		return skipSpace(b, i+1)
	}
	return len(b)
}

// stringEnd returns the offset after the string that starts at i. Nearly all
// bytes of a context are in strings, so this leaps from quote to quote.
func stringEnd(b []byte, i int) int {
	for i++; ; i++ {
		quote := bytes.IndexByte(b[i:], '"')
		if quote < 0 {
			return len(b)
		}
		i += quote
		backslashes := 0
		for b[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
}

// valueEnd returns the offset after the value that starts at i.
func valueEnd(b []byte, i int) int {
	for depth := 0; i < len(b); {
		switch c := b[i]; {
		case c == '"':
			i = stringEnd(b, i)
		case c == '{' || c == '[':
			depth++
			i++
		case depth > 0 && (c == '}' || c == ']'):
			depth--
			i++
		case depth == 0 && (c == ',' || c == '}' || c == ']' || c <= ' '):
			return i
		default:
			i++
			continue
		}
		if depth == 0 {
			break
		}
	}
	return i
}
