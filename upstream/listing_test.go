package upstream

import "testing"

func TestListedFacts(t *testing.T) {
	const yes, no = `{"supported":true}`, `{"supported":false}`
	for _, c := range []struct{ entry, name, want string }{
		{`{"max_context_length":9}`, "context_window", `9`},
		{`{"capabilities":{"effort":{"supported":true,"max":` + yes + `,"xhigh":` + no + `,"low":` + yes + `}}}`, "efforts", `["low","max"]`},
		{`{"capabilities":{"effort":{"supported":false,"low":` + yes + `}}}`, "efforts", ``},
		{`{"capabilities":["completion"]}`, "efforts", ``},
	} {
		if got := (&provider{}).completed(object(c.entry)).Get(c.name); string(got) != c.want {
			t.Errorf("%s: %s is %s, want %s", c.entry, c.name, got, c.want)
		}
	}
}

func TestAListedLimitLeavesRoomForInput(t *testing.T) {
	for _, c := range []struct {
		entry                     string
		ownWindow, ownLimit, want int
	}{
		{entry: `{}`},
		{entry: `{"max_tokens":9000}`, want: 9000},
		{entry: `{"max_input_tokens":200000,"max_tokens":128000}`, want: 128000},
		{entry: `{"context_length":262144,"top_provider":{"max_completion_tokens":235929}}`, want: 32000},
		{entry: `{"max_model_len":32768}`, want: 8192},
		{entry: `{"max_tokens":9000}`, ownWindow: 8000, want: 2000},
		{entry: `{"context_length":8000,"max_tokens":8000}`, ownLimit: 7000, want: 7000},
	} {
		var r route
		r.ContextWindow, r.MaxOutputTokens = c.ownWindow, c.ownLimit
		if got := r.outputLimit(object(c.entry)); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
