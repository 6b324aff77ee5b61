package turn

import (
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

func TestAnOverflowMakesCodexCompactIfThatCanHelp(t *testing.T) {
	long, pasted, next := testkit.Assistant(strings.Repeat("word ", 1000)), testkit.User(strings.Repeat("word ", 20_000)), testkit.User("next")
	for name, c := range map[string]struct {
		items []string
		want  string // for each try, r for a rescue or f for a failure
	}{
		"nothing to free":          {[]string{next, testkit.Assistant("short"), next}, "f"},
		"a huge latest message":    {[]string{next, pasted}, "f"},
		"a huge earlier message":   {[]string{pasted, next}, "r"},
		"full again after a step":  {[]string{next, long, next}, "rrrfr"},
		"full again after several": {[]string{next, long, next, long, next}, "rrrrr"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, upstream.Options{})
			r.up.Always(testkit.Refuse(400, "Prompt too long"))
			input := `"input":[` + strings.Join(c.items, ",")
			for _, want := range c.want {
				turn := r.asCodex(t, input+"]")
				if want == 'f' {
					wantFailure(t, turn, wire.CodeOverflow, "too long")
					continue
				}
				response := turn.Last().Get("response")
				if response.Get("end_turn").Kind() != 'f' || response.Get("usage", "total_tokens").Count() < 1e7 || !strings.Contains(turn.Text(), "context is full") {
					t.Fatalf("want a rescue, got %s", response)
				}
				wantFailure(t, r.asCodex(t, input+","+string(response.Get("output").First())+"]"), wire.CodeOverflow, "too long")
			}
		})
	}
}
