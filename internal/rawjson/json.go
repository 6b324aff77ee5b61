package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// asWritten leaves carried values alone. JavaScript clients send lone surrogate
// escapes, and a name that repeats matters only in the objects that we read.
var asWritten = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	jsontext.PreserveRawStrings(true),
	json.Deterministic(true),
)

// Valid reports whether b is exactly one JSON value, at most 10,000 levels deep.
func Valid(b []byte) bool { return jsontext.Value(b).IsValid(asWritten) }

// Validate is [Valid] with the reason, which never quotes b at length.
func Validate(b []byte) error {
	if Valid(b) {
		return nil
	}
	_, err := jsontext.NewDecoder(bytes.NewBuffer(b), asWritten).ReadValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%w at byte %d", syntax.Err, syntax.ByteOffset)
	}
	if errors.Is(err, io.EOF) {
		return errors.New("it is empty")
	}
	return errors.New("there is more after the first value")
}

// IsObject reports whether b is exactly one JSON object.
func IsObject(b []byte) bool { return Value(b).Kind() == '{' && Valid(b) }

// Marshal encodes a value of one of our own types. Those always encode, so a
// failure is a bug.
func Marshal(v any) Value {
	b, err := json.Marshal(v, asWritten)
	if err != nil {
		panic(fmt.Sprintf("rawjson: encoding %T: %v", v, err))
	}
	return b
}

// Unmarshal decodes b into v.
func Unmarshal(b []byte, v any) error { return json.Unmarshal(b, v, asWritten) }

// MarshalJSON writes an absent value as null.
func (r Value) MarshalJSON() ([]byte, error) { return r.Or(Value("null")), nil }

// UnmarshalJSON keeps a copy of b.
func (r *Value) UnmarshalJSON(b []byte) error {
	*r = bytes.Clone(b)
	return nil
}

// OneLine returns the value without the line breaks that would end an SSE field.
func (r Value) OneLine() Value {
	if bytes.IndexByte(r, '\n') < 0 && bytes.IndexByte(r, '\r') < 0 {
		return r
	}
	compact := jsontext.Value(bytes.Clone(r))
	if compact.Compact(asWritten) != nil {
		return r
	}
	return Value(compact)
}

// AppendQuote appends text as a JSON string, with U+FFFD for invalid UTF-8.
func AppendQuote[T ~string | ~[]byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // The only error says that invalid UTF-8 was replaced, as we intend.
	return dst
}

// Quote returns text as a JSON string.
func Quote[T ~string | ~[]byte](text T) Value {
	return AppendQuote(make([]byte, 0, len(text)+len(text)/16+2), text)
}

// Int returns n as a JSON number.
func Int(n int) Value { return strconv.AppendInt(nil, int64(n), 10) }

// Array returns a JSON array of the elements.
func Array[T ~[]byte](elements ...T) Value {
	size := len(elements) + 2
	for _, element := range elements {
		size += len(element)
	}
	b := append(make(Value, 0, size), '[')
	for i, element := range elements {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, element...)
	}
	return append(b, ']')
}
