package sse

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// values reads a body that is JSON and no event stream: one answer, one error,
// or events one after another.
type values struct {
	decoder *jsontext.Decoder
	src     io.LimitedReader
	limit   int64
}

// newValues reads start and then the rest of src. If src has already returned
// an error, err is that error, and src is not read again.
func newValues(start []byte, src io.Reader, err error, limit int) *values {
	if err != nil {
		src = failing{err}
	}
	v := &values{src: io.LimitedReader{R: io.MultiReader(bytes.NewReader(start), src)}, limit: int64(limit)}
	v.decoder = jsontext.NewDecoder(&v.src, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return v
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

func (v *values) next() ([][]byte, error) {
	for {
		v.src.N = v.limit + 1
		value, err := v.decoder.ReadValue()
		if v.src.N <= 0 {
			return nil, ErrTooLarge
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, syntax.Err
		} else if err != nil {
			return nil, err
		}
		if value.Kind() != '[' {
			return [][]byte{value}, nil
		}
		var events [][]byte
		for event := range rawjson.Value(value).Elements() {
			if events = append(events, event); len(events) > wire.MaxItems {
				return nil, ErrTooLarge
			}
		}
		if len(events) > 0 {
			return events, nil
		}
	}
}
