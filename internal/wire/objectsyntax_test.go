package wire

import (
	"fmt"
	"strings"
	"testing"
)

// A list of tools that is known to be valid must never let a broken body in, wherever it stands.
func FuzzSyntaxAroundKnownTools(f *testing.F) {
	list := `[{"type":"function","name":"` + strings.Repeat("n", 200) + `"}]`
	for _, before := range []string{`{"tools":`, `{"a":tru,"tools":`, `{"tools"x`, "{\"a\":\"\xff\",\"tools\":", `[{"tools":`, `{"a":"`} {
		for _, after := range []string{`}`, ``, `,}`, `}}`, `1}`, `,"b":nul}`, `,"b":2}`, `"}`} {
			f.Add(before, "", after)
		}
	}
	f.Add(`{"tools":`, ",", `}`)
	f.Add(`{"tools":`, "\"\xff\",", `}`)
	f.Fuzz(func(t *testing.T, before, inside, after string) {
		if _, err := DecodeObject([]byte(`{"tools":` + list + `}`)); err != nil {
			t.Fatal(err)
		}
		body := []byte(strings.TrimLeft(before, "\uFEFF") + "[" + inside + list[1:] + after)
		want := checkSyntax(body)
		for range 2 {
			_, got := DecodeObject(body)
			if got != nil && want == nil && AsError(got).Code != "invalid_json" {
				continue // The syntax is good, but a field is given twice.
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("%q: got %v, want %v", body, got, want)
			}
		}
	})
}
