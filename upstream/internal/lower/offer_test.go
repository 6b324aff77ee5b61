package lower_test

import (
	"fmt"
	"slices"
	"strings"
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

func TestSchemasAreBoundedWhereverTheToolsAre(t *testing.T) {
	schema := `{"properties":{"p":{"items":[` + strings.Repeat(`{"$ref":"#/$defs/a","description":"a"},`, 100) +
		`{}]}},"$defs":{"a":{"description":"` + strings.Repeat("x", 4000) + `"}}}`
	var declared, items []string
	for i := range 10 {
		function := func(name string) string {
			return fmt.Sprintf(`{"type":"function","name":"%s%d","parameters":%s}`, name, i, schema)
		}
		declared = append(declared, function("a"), `{"type":"namespace","name":"n","tools":[`+function("b")+`]}`)
		items = append(items, `{"type":"additional_tools","tools":[`+function("c")+`]}`, `{"type":"tool_search_output","tools":[`+function("d")+`]}`)
	}
	// Each of the 40 schemas has 8 KB, and would have 400 KB if it were alone.
	body, _ := newRig("plain", config{chat: true}).body(t, `{"tools":[`+strings.Join(declared, ",")+`]}`, itemsOf(append(items, testkit.User("go"))...))
	if offered := len(slices.Collect(body.Get("tools").Elements())); offered != 40 || len(body) > 2<<20 {
		t.Errorf("%d tools took %d bytes", offered, len(body))
	}
}

func TestANamespaceWithAnEndlessNameIsReportedAsDropped(t *testing.T) {
	for length, dropped := range map[int][]string{1024: nil, 1025: {"tools.namespace"}} {
		r := newRig("plain", config{chat: true})
		fields := `{"tools":[{"type":"namespace","name":"` + strings.Repeat("n", length) + `","tools":[{"type":"function","name":"f"}]}]}`
		if body, _ := r.body(t, fields, itemsOf(testkit.User("go"))); !slices.Equal(r.dropped, dropped) || (body.Get("tools") == nil) != (dropped != nil) {
			t.Errorf("a name of %d bytes gave %s, without %q", length, body, r.dropped)
		}
	}
}
