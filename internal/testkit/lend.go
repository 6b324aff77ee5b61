package testkit

import "strings"

// Lend gives use a copy of an event, and then overwrites it, as the reader of a stream
// does with its buffer. Code that kept a slice of the event will show the damage.
func Lend[T ~string | ~[]byte](event T, use func([]byte)) {
	lent := append([]byte(nil), event...)
	use(lent)
	for i := range lent {
		lent[i] = '#'
	}
}

// Unalike returns the same events with white space in them, so that none has the bytes of the one before around its text.
func Unalike(events []string) []string {
	spaced := make([]string, len(events))
	for i, event := range events {
		spaced[i] = strings.Replace(event, "{", "{"+strings.Repeat(" ", i%2), 1)
	}
	return spaced
}
