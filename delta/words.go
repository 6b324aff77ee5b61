package delta

import (
	"bytes"
	"unicode"
)

func trimStart(b []byte) []byte { return bytes.TrimLeftFunc(b, unicode.IsSpace) }

func isBlank(b []byte) bool { return len(trimStart(b)) == 0 }

// isPlaceholder reports whether b is what an upstream writes when it does not have the text.
func isPlaceholder(b []byte) bool {
	b = bytes.TrimSpace(b)
	return len(b) == 0 || string(b) == "{}"
}

// related reports whether one text is the start of the other, outer white space aside.
func related(a, b []byte) bool {
	a, b = bytes.TrimSpace(a), bytes.TrimSpace(b)
	return bytes.HasPrefix(a, b) || bytes.HasPrefix(b, a)
}

// sameWords reports whether two texts differ at most in white space.
func sameWords(a, b []byte) bool { return bytes.Equal(a, b) || bytes.Equal(squeeze(a), squeeze(b)) }

// squeeze returns b without its white space.
func squeeze(b []byte) []byte {
	words := make([]byte, 0, len(b))
	for word := range bytes.FieldsSeq(b) {
		words = append(words, word...)
	}
	return words
}
