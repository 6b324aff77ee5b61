package rawjson

import (
	"bytes"
	"testing"
)

func FuzzEnvelope(f *testing.F) {
	const before, after = `{"a":1,"text":`, `,"b":[2]}`
	for _, middle := range []string{`"x"`, `""`, `"a\"b"`, `"a","c":"d"`, `"a\"`, `"`, "\"a\nb\"", `null`, `"\u12"`, "\"\xff\""} {
		f.Add([]byte(before + middle + after))
	}
	f.Add([]byte(`{"a":2,"text":"x","b":[2]}`))
	f.Add([]byte(`{"a":1,"text":"x","b":[3]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var e Envelope
		if e.Open(data) != nil {
			t.Fatal("it fits the zero value")
		}
		learned := Value(before + `"first"` + after)
		e.Learn(learned, learned.Get("text"))
		clear(learned)

		var want Value
		if text := Value(data).Get("text"); Valid(data) && text.Kind() == '"' && string(data) == before+string(text)+after {
			want = text
		}
		if got := e.Open(data); !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
