package rawjson

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// Joiner decodes a text that arrives as a series of JSON strings, where one
// character may be split over two: between the escapes of a surrogate pair, or
// inside its UTF-8 bytes. The zero value is ready.
type Joiner struct {
	held []byte // the start of a character, still escaped
}

// Next returns the whole characters that fragment adds. The result may be a
// slice of fragment.
func (j *Joiner) Next(fragment Value) []byte {
	escaped := fragment.Escaped()
	if j.Holding() {
		escaped = slices.Concat(j.held, escaped)
	}
	if whole := len(escaped) - unfinished(escaped); j.Holding() || whole < len(escaped) {
		j.held = bytes.Clone(escaped[whole:])
		fragment = slices.Concat([]byte(`"`), escaped[:whole], []byte(`"`))
	}
	return ValidUTF8(fragment.Text())
}

// Holding reports whether the last fragment ended inside a character.
func (j *Joiner) Holding() bool { return len(j.held) > 0 }

// unfinished returns how many bytes at the end belong to a character whose rest
// has not arrived.
func unfinished(escaped []byte) int {
	const escapeLen = len(`\ud83d`)
	if at := len(escaped) - escapeLen; at >= 0 && escaped[at] == '\\' {
		tail, backslashes := escaped[at:], at-len(bytes.TrimRight(escaped[:at], `\`))
		if backslashes%2 == 0 && tail[1] == 'u' && tail[2]|0x20 == 'd' && bytes.IndexByte([]byte("89abAB"), tail[3]) >= 0 {
			return escapeLen
		}
	}
	for n := 1; n < utf8.UTFMax && n <= len(escaped); n++ {
		if tail := escaped[len(escaped)-n:]; utf8.RuneStart(tail[0]) {
			if utf8.FullRune(tail) {
				return 0
			}
			return n
		}
	}
	return 0
}

// ValidUTF8 returns b, or a copy with U+FFFD for whatever is not UTF-8.
func ValidUTF8(b []byte) []byte {
	if utf8.Valid(b) {
		return b
	}
	return bytes.ToValidUTF8(b, []byte("\uFFFD"))
}
