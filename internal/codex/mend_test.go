package codex

import (
	"fmt"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/tools"
)

func TestCallsAreMended(t *testing.T) {
	const patch = "*** Begin Patch\n*** Add File: a\n+*** End Patch ***\n+1.0\n*** End Patch\n"
	const starred = "\n*** Begin Patch ***\n*** Add File: a\n+*** End Patch ***\n+1.0\n*** End Patch***"
	function := func(namespace, name, arguments string) string {
		call := rawjson.Object{rawjson.Text("type", "function_call"), rawjson.Text("name", name), rawjson.Text("arguments", arguments)}
		if namespace != "" {
			call = append(call, rawjson.Text("namespace", namespace))
		}
		return string(call.Raw())
	}
	custom := func(name, input string) string {
		return fmt.Sprintf(`{"type":"custom_tool_call","name":%q,"input":%s}`, name, rawjson.Quote(input))
	}
	around := func(format, text string) string { return fmt.Sprintf(format, rawjson.Quote(text)) }
	twoPatches := around(`{"a":%s,"b":"*** Begin Patch"}`, patch)
	offered := tools.SetOf(
		rawjson.Value(`[{"type":"web_search"},{"type":"function","name":"run"},{"type":"custom","name":"apply_patch"},{"type":"custom","name":"exec"}]`),
		rawjson.Value(`[{"type":"namespace","name":"a","tools":[{"type":"function","name":"run"},{"type":"function","name":"find"},{"type":"function","name":"both"}]},`+
			`{"type":"namespace","name":"b","tools":[{"type":"function","name":"both"},{"type":"custom","name":"note"}]}]`),
	)
	mender := NewMender(func() *tools.Set { return offered }, func(repair.Set) { t.Error("a named repair was noted") })
	for name, c := range map[string]struct{ call, want string }{ // With no want, the call stays.
		"whole numbers":         {function("", "run", `{"a":[5.0, -10.00],"b":"\"2.0\\","c":1.0}`), function("", "run", `{"a":[5, -10],"b":"\"2.0\\","c":1}`)},
		"other numbers":         {call: function("", "run", `[1.05,1.0e3,1.50,100]`)},
		"broken arguments":      {call: function("", "run", `{"a":1.0`)},
		"a flat name":           {function("", "a__run", `{}`), function("a", "run", `{}`)},
		"a bare name":           {function("", "find", `{}`), function("a", "find", `{}`)},
		"a flat name, twice":    {function("a", "a__run", `{}`), function("a", "run", `{}`)},
		"the default namespace": {function("", "functions.run", `{}`), function("", "run", `{}`)},
		"an ambiguous name":     {call: function("", "both", `{}`)},
		"a right call":          {call: function("a", "run", `{}`)},
		"another namespace":     {call: function("c", "exec", `{}`)},
		"a custom tool":         {function("", "exec", `{"code":"f(1.0)"}`), custom("exec", "f(1.0)")},
		"one in a namespace":    {function("b", "note", `{"input":"x"}`), `{"type":"custom_tool_call","name":"note","namespace":"b","input":"x"}`},
		"a nested patch":        {function("", "apply_patch", around(`{"input":"why","command":["apply_patch",%s]}`, starred)), custom("apply_patch", patch)},
		"a bare patch":          {function("", "apply_patch", patch), custom("apply_patch", patch)},
		"a custom call's stars": {custom("apply_patch", starred), custom("apply_patch", patch)},
		"a custom call's JSON":  {custom("apply_patch", around(`{"patch":%s}`, patch)), custom("apply_patch", patch)},
		"two patches":           {call: custom("apply_patch", twoPatches)},
		"a cut patch":           {call: custom("apply_patch", "*** Begin Patch\n+x ***")},
		"another tool's text":   {call: custom("exec", starred)},
	} {
		if c.want == "" {
			c.want = c.call
		}
		if got := mender.Mend(rawjson.Value(c.call)); string(got) != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestArgumentTypesAreMended(t *testing.T) {
	const function = `{"type":"function","name":"f","parameters":{"type":"object","properties":{"n":{"type":"integer"}}}}`
	offered := tools.SetOf(rawjson.Value(`[` + function + `,{"type":"namespace","name":"a","tools":[` + function + `]}]`))
	for _, name := range []string{`"name":"f"`, `"name":"a__f"`, `"name":"f","namespace":"a"`} {
		var noted repair.Set
		mender := NewMender(func() *tools.Set { return offered }, func(r repair.Set) { noted |= r })
		got := mender.Mend(rawjson.Value(`{"type":"function_call",` + name + `,"arguments":"{\"n\":\"5.0\"}"}`))
		if got.Get("arguments").Str() != `{"n":5}` || noted != repair.ArgumentTypes {
			t.Errorf("got %s with %v", got, noted.Names())
		}
	}
}
