package wire

import (
	"bytes"
	"strings"
	"testing"
)

func listOf(n int, element string) string {
	return "[" + strings.Repeat(element+",", n-1) + element + "]"
}

func TestCountLimits(t *testing.T) {
	const tool = `{"type":"f"}`
	for name, fields := range map[string]func(extra int) string{
		"tools": func(extra int) string { return `"tools":` + listOf(MaxTools+extra, tool) },
		"a namespace": func(extra int) string {
			return `"tools":[{"type":"namespace","tools":` + listOf(MaxTools-1+extra, tool) + `}]`
		},
		"allowed tools": func(extra int) string { return `"tool_choice":{"tools":` + listOf(MaxTools+extra, tool) + `}` },
		"found tools": func(extra int) string {
			return `"input":` + listOf(MaxFoundTools/MaxTools+extra, `{"type":"tool_search_output","tools":`+listOf(MaxTools, tool)+`}`)
		},
		"an output's parts": func(extra int) string {
			return `"input":[{"type":"function_call_output","output":` + listOf(MaxParts+extra, "{}") + `}]`
		},
		"all parts": func(extra int) string {
			return `"input":` + listOf(MaxRequestParts/MaxParts+extra, `{"role":"user","content":`+listOf(MaxParts, "{}")+`}`)
		},
	} {
		decode := func(extra int) error {
			_, err := DecodeRequest([]byte(`{"model":"m","generate":false,` + fields(extra) + `}`))
			return err
		}
		if err := decode(0); err != nil {
			t.Errorf("%s at the limit: %v", name, err)
		}
		if err := decode(1); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%s past the limit: %v", name, err)
		}
	}
}

func TestSmallItemIsNoPartOfItsRequest(t *testing.T) {
	const small = `{"role":"user","content":"small"}`
	body := []byte(`{"model":"m","input":[` + small + `,{"role":"user","content":"` + strings.Repeat("x", 1<<16) + `"}]}`)
	r, err := DecodeRequest(body)
	if err != nil {
		t.Fatal(err)
	}
	clear(body)
	if !bytes.Equal(r.Input[0], []byte(small)) {
		t.Error("the item shares the request's memory")
	}
}
