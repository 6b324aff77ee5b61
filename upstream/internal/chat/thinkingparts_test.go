package chat

import (
	"io"
	"slices"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

func TestThinkingPartsGoBackAsTheyCame(t *testing.T) {
	const (
		thought   = `{"type":"thinking","thinking":[{"type":"text","text":"a \"plan\""}]`
		plan, hi  = `{"content":[` + thought + `}]}`, `{"content":"hi"}`
		signature = `{"content":[{"type":"thinking","thinking":[],"signature":"S"}]}`
		call      = `{"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]}`
	)
	for name, c := range map[string]struct {
		deltas []string
		want   string
	}{
		"with text":        {[]string{plan, hi}, `[` + thought + `},{"type":"text","text":"hi"}]`},
		"with a call":      {[]string{plan, signature, call}, `[` + thought + `,"signature":"S"}]`},
		"a late signature": {[]string{plan, hi, signature}, `[` + thought + `,"signature":"S"},{"type":"text","text":"hi"}]`},
		"no thought":       {[]string{`{"content":[{"type":"text","text":"hi"}]}`}, `"hi"`},
	} {
		var chunks []string
		for _, piece := range c.deltas {
			chunks = append(chunks, `{"choices":[{"delta":`+piece+`}]}`)
		}
		turn, _ := translate(append(chunks, `{"choices":[{"finish_reason":"stop"}]}`)...)
		request := lower.Request{Context: []wire.Item{{JSON: []byte(testkit.User("go"))}}}
		for _, item := range turn.Items() {
			request.Context = append(request.Context, wire.Item{JSON: item})
		}
		encoded, err := newAPI(endpoint.APIConfig{Lowering: lower.Options{Cache: lower.NewCache(1 << 20)}}).Encode(request)
		testkit.Must(t, err)
		body, err := io.ReadAll(encoded.Body.Reader())
		testkit.Must(t, err)
		if step := slices.Collect(rawjson.Value(body).Get("messages").Elements())[1]; !rawjson.Valid(body) || string(step.Get("content")) != c.want {
			t.Errorf("%s: got %s", name, body)
		}
	}
}
