package upstream

import (
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func strictTool(name string) string {
	return `[{"type":"function","name":"` + name + `","strict":true,"parameters":{"required":["n"]}},{"type":"function","name":"lax","parameters":{"required":["n"]}}]`
}

func (v verdict) String() string {
	switch {
	case v.misfit != nil:
		return "misfit " + v.misfit.Param
	case v.dropsCalls:
		return "no calls"
	}
	return string(v.text)
}

func TestVerdicts(t *testing.T) {
	says := func(texts ...string) (w delta.Withheld) {
		for _, text := range texts {
			w.Messages = append(w.Messages, []byte(text))
		}
		return w
	}
	calls := func(name, arguments string) delta.Withheld {
		return delta.Withheld{Messages: [][]byte{[]byte("Wait.")}, Calls: []rawjson.Value{rawjson.Value(testkit.Call("c", name, arguments))}}
	}
	completed, short := wire.Outcome{Status: wire.Completed}, wire.Outcome{Status: wire.Incomplete}
	for name, c := range map[string]struct {
		choice  string
		answer  delta.Withheld
		outcome wire.Outcome
		want    string
	}{
		"fits":               {`"auto"`, says(`{"a":1}`), completed, `{"a":1}`},
		"does not":           {`"auto"`, says(`{"b":1}`), completed, "misfit text.format"},
		"empty":              {`"auto"`, says(), completed, "misfit text.format"},
		"fenced":             {`"auto"`, says("\r\n```JSON\r\n{\"a\":\"```\"}\r\n```\r\n"), completed, "{\"a\":\"```\"}"},
		"split":              {`"auto"`, says(`{"a"`, `:1}`), completed, `{"a":1}`},
		"after a preamble":   {`"auto"`, says("Here:", `{"a":1}`), completed, `{"a":1}`},
		"refused":            {`"required"`, delta.Withheld{HasRefusal: true}, completed, ""},
		"incomplete":         {`"required"`, says(`{"a`), short, ""},
		"not the end":        {`"auto"`, says("Wait."), wire.Outcome{Status: wire.Completed, EndTurn: new(false)}, ""},
		"good call":          {`"required"`, calls("f", `{"n":1}`), completed, ""},
		"bad call":           {`"auto"`, calls("f", `{}`), completed, "misfit tools"},
		"of a tool found":    {`"auto"`, calls("found", `{}`), completed, "misfit tools"},
		"not strict":         {`"auto"`, calls("lax", `{}`), completed, ""},
		"bad and incomplete": {`"auto"`, calls("f", `{}`), short, "no calls"},
		"no call":            {`"required"`, says(`{"a":1}`), completed, "misfit tool_choice"},
		"no allowed call":    {`{"type":"allowed_tools","mode":"required"}`, says(`{"a":1}`), completed, "misfit tool_choice"},
		"the named call":     {`{"type":"function","name":"lax"}`, calls("lax", `{}`), completed, ""},
		"another call":       {`{"type":"function","name":"f"}`, calls("lax", `{}`), completed, "misfit tool_choice"},
		"a hosted call":      {`{"type":"mcp","name":"x"}`, delta.Withheld{HasHostedCall: true, Messages: says(`{"a":1}`).Messages}, completed, `{"a":1}`},
	} {
		var d demands
		d.readChoice(rawjson.Value(c.choice))
		testkit.Must(t, d.readFormat(rawjson.Value(`{"type":"json_schema","schema":{"required":["a"]}}`)))
		found := wire.Item{JSON: rawjson.Value(`{"type":"tool_search_output","tools":` + strictTool("found") + `}`)}
		testkit.Must(t, d.readTools(rawjson.Value(strictTool("f")), []wire.Item{found}))
		if got := d.judge(c.answer, c.outcome).String(); got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
