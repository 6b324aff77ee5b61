package lower_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestAThreadsLastToolsNeverShowInItsNextRequest(t *testing.T) {
	const f, g = `{"type":"function","name":"f"}`, `{"type":"custom","name":"g"}`
	lists := []string{`[` + f + `]`, `[` + f + `,` + g + `]`, `[` + g + `,{"type":"web_search"},` + f + `]`}
	choices := []string{`"auto"`, `"required"`, f, `{"type":"allowed_tools","mode":"auto","tools":[` + f + `]}`}
	items := itemsOf(testkit.User("go"), testkit.Call("c", "g", "{}"), testkit.Output("c", "done"),
		`{"type":"additional_tools","tools":[{"type":"function","name":"g"}]}`, testkit.User("on"))
	testkit.Property(t, 200, func(t *rapid.T) {
		c := config{chat: rapid.Bool().Draw(t, "chat")}
		warm := newRig("plain", c)
		for range 6 {
			fields := fmt.Sprintf(`{"tools":%s,"tool_choice":%s}`, rapid.SampledFrom(lists).Draw(t, "tools"), rapid.SampledFrom(choices).Draw(t, "choice"))
			context, cold := items[:rapid.IntRange(1, len(items)).Draw(t, "items")], newRig("plain", c)
			got, _ := warm.body(t, fields, context)
			if want, _ := cold.body(t, fields, context); string(got) != string(want) || !slices.Equal(warm.dropped, cold.dropped) {
				t.Fatalf("got %s, without %q\nwant %s, without %q", got, warm.dropped, want, cold.dropped)
			}
		}
	})
}
