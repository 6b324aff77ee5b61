package sse

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/statefuld/statefuld/internal/testkit"
)

func readAll(src io.Reader, limit int) (events []string, err error) {
	for r := NewReader(src, limit); ; {
		batch, err := r.Next()
		if err != nil {
			return events, err
		}
		for _, e := range batch {
			events = append(events, string(e))
		}
	}
}

func TestFraming(t *testing.T) {
	const a, b = `{"type":"a"}`, `{"type":"b"}`
	for body, want := range map[string][]string{
		"data: " + a + "\n\ndata: " + b + "\n\n":                     {a, b},
		"\uFEFF\r\n: hi\r\nid: 1\r\ndata:" + a + "\r\n\r\ndata:" + b: {a, b},
		"data: " + a + "\r\rdata: [DONE]\r\r":                        {a, "[DONE]"},
		"data: " + a + "\ndata: " + b + "\ndata: [DONE]\n":           {a, b, "[DONE]"},
		"data: {\ndata: \"type\":\"a\"}\n\n":                         {"{\n\"type\":\"a\"}"},
		"event: a\ndata: {}\n\ndata: {}\nevent: b\n\n":               {a, b},
		"event: other\ndata: " + a + "\n\ndata:\n\n":                 {a},
		"event: error\ndata: it broke\n\n":                           {`{"type":"error","message":"it broke"}`},
		"error: {\"code\":5}\n\n":                                    {`{"type":"error","error":{"code":5}}`},
		"data: " + a + "\n\n{\"error\":\"x\"}\n":                     {a, `{"error":"x"}`},
		" \n" + a + "\n" + b:                                         {a, b},
		"[" + a + ",\n" + b + "]":                                    {a, b},
	} {
		for _, src := range []io.Reader{strings.NewReader(body), iotest.OneByteReader(strings.NewReader(body))} {
			if got, err := readAll(src, 1000); !slices.Equal(got, want) || !errors.Is(err, io.EOF) {
				t.Errorf("%q: got %q, %v", body, got, err)
			}
		}
	}
}

func TestErrorNamedAfterItsData(t *testing.T) {
	for data, want := range map[string]string{
		`{"type":"overloaded_error"}`: `{"type":"error","error":{"type":"overloaded_error"}}`,
		`{"message":"busy"}`:          `{"type":"error","error":{"message":"busy"}}`,
		`it broke`:                    `{"type":"error","message":"it broke"}`,
	} {
		for _, body := range []string{"data: %s\nevent: error\n\n", "data: %s\r\nid: 1\r\nevent: error\r\n\r\n", "data: %s\nevent: error"} {
			body = fmt.Sprintf(body, data)
			for _, src := range []io.Reader{strings.NewReader(body), iotest.OneByteReader(strings.NewReader(body))} {
				if got, _ := readAll(src, 1000); !slices.Contains(got, want) {
					t.Errorf("%q: got %q", body, got)
				}
			}
		}
	}
}

func TestFailedReadDropsOnlyHalfAnEvent(t *testing.T) {
	broken := errors.New("broken")
	for body, want := range map[string][]string{
		`data: {"choices":[{"del`: nil,
		"data: {\ndata: \"a\":\n": nil,
		"data: {}\ndata: {":       {"{}"},
		`data: {"choices":[]}`:    {`{"choices":[]}`},
		"data: [DONE]":            {"[DONE]"},
	} {
		got, err := readAll(io.MultiReader(strings.NewReader(body), iotest.ErrReader(broken)), 1000)
		if !slices.Equal(got, want) || !errors.Is(err, broken) {
			t.Errorf("%q: got %q, %v", body, got, err)
		}
	}
}

func TestEventIsNotHeldForItsBlankLine(t *testing.T) {
	src := io.MultiReader(strings.NewReader("data: {\"type\":\"a\"}\n"), readFunc(func() { t.Error("it read on") }))
	if events, err := NewReader(src, 1000).Next(); len(events) != 1 {
		t.Errorf("got %q, %v", events, err)
	}
}

type readFunc func()

func (f readFunc) Read([]byte) (int, error) { f(); return 0, io.EOF }

func TestLimit(t *testing.T) {
	for _, body := range []string{"data: " + strings.Repeat("x", 1<<20), strings.Repeat("data: {\n", 1<<20), `{"a":"` + strings.Repeat("x", 1<<20)} {
		if _, err := readAll(strings.NewReader(body), 100_000); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%.20q: %v", body, err)
		}
	}
}

// FuzzReader checks that events do not depend on how the bytes arrive.
func FuzzReader(f *testing.F) {
	for _, c := range testkit.Cases(f) {
		f.Add([]byte(c.Body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		whole, wholeErr := readAll(bytes.NewReader(body), 1<<24)
		dribbled, dribbledErr := readAll(iotest.OneByteReader(bytes.NewReader(body)), 1<<24)
		if !slices.Equal(whole, dribbled) || errors.Is(wholeErr, io.EOF) != errors.Is(dribbledErr, io.EOF) {
			t.Fatalf("whole: %q, %v\nbyte by byte: %q, %v", whole, wholeErr, dribbled, dribbledErr)
		}
	})
}
