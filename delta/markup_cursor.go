package delta

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// A reading is how far a text has been found to fit some markup. The better ones are greater.
type reading int

const (
	misfit     reading = iota // it does not, whatever may follow
	unfinished                // it does so far, and has ended too soon
	fits
)

// A cursor reads markup from a text that may still grow. Once the text has ended too soon or
// has failed to fit, every method does nothing, so a grammar need not check each step.
type cursor struct {
	text    []byte
	atEnd   bool // no more text will come
	at      int
	reading reading
	awaited string // if set, an unfinished text is not worth reading again until this has come
}

func newCursor(text []byte, atEnd bool) cursor {
	return cursor{text: text, atEnd: atEnd, reading: fits}
}

func (c *cursor) ok() bool { return c.reading == fits }

func (c *cursor) require(condition bool) {
	if c.ok() && !condition {
		c.reading = misfit
	}
}

// skipSpace passes over white space, of which markup has little.
func (c *cursor) skipSpace() {
	for from := c.at; c.ok() && c.at < len(c.text) && isSpace(c.text[c.at]); c.at++ {
		c.require(c.at-from < maxLeadingSpace)
	}
}

// take passes over white space and a word, if that word comes next.
func (c *cursor) take(word string) bool {
	c.skipSpace()
	rest := c.text[c.at:]
	switch n := min(len(rest), len(word)); {
	case !c.ok() || string(rest[:n]) != word[:n]:
		return false
	case n < len(word):
		if !c.atEnd {
			c.reading = unfinished
		}
		return false
	}
	c.at += len(word)
	return true
}

// want is like take, for words that must come.
func (c *cursor) want(words ...string) {
	for _, word := range words {
		c.require(c.take(word))
	}
}

// name reads the name of a tool, a parameter or a channel.
func (c *cursor) name() string {
	const longest = 256
	c.skipSpace()
	from := c.at
	for ; c.ok() && c.at < len(c.text) && strings.IndexByte(whitespace+`<>"{`, c.text[c.at]) < 0; c.at++ {
		c.require(c.at-from < longest)
	}
	if c.ok() && c.at == len(c.text) {
		c.reading = unfinished
	}
	c.require(c.at > from)
	return string(c.text[from:c.at])
}

// until returns all the text before a word, and passes over both.
func (c *cursor) until(word string) []byte {
	if !c.ok() {
		return nil
	}
	before, _, found := bytes.Cut(c.text[c.at:], []byte(word))
	if !found {
		c.reading, c.awaited = unfinished, word
		return nil
	}
	c.at += len(before) + len(word)
	return before
}

// object reads a JSON object, which the word next is expected to follow.
func (c *cursor) object(next string) rawjson.Value {
	if c.want("{"); !c.ok() {
		return nil
	}
	c.at -= len("{")
	var object json.RawMessage
	if err := json.NewDecoder(bytes.NewReader(c.text[c.at:])).Decode(&object); errors.Is(err, io.ErrUnexpectedEOF) {
		c.reading, c.awaited = unfinished, next
	} else {
		c.require(err == nil)
	}
	c.at += len(object)
	return rawjson.Value(object)
}
