package chat

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// addArguments appends a fragment, and notes whether it repeats the arguments so far.
func (c *call) addArguments(fragment []byte) {
	soFar := bytes.TrimPrefix(c.arguments[c.restatedAt:], []byte("{}"))
	if len(fragment) > 0 && bytes.HasPrefix(fragment, soFar) {
		c.restatedAt = len(c.arguments)
	}
	c.arguments = append(c.arguments, fragment...)
}

// finalArguments mends the arguments of servers whose chunks each repeat all
// that came before. An honest fragment can look like such a repeat, so arguments
// that are whole as they were appended are left alone. If they hold several
// objects, the stream repair sorts those out, as it does for any upstream.
func (c *call) finalArguments() []byte {
	restated := c.arguments[c.restatedAt:]
	if c.restatedAt > 0 && !isWholeJSON(c.arguments) && isWholeJSON(restated) {
		return restated
	}
	return c.arguments
}

// isWholeJSON reports whether text is one or more JSON values, with none cut short.
func isWholeJSON(text []byte) bool {
	if rawjson.Valid(text) {
		return true
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for values := 0; ; values++ {
		if _, err := decoder.ReadValue(); err != nil {
			return values > 0 && errors.Is(err, io.EOF)
		}
	}
}
