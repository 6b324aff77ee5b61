package upstream_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

var optionsOfForm = map[contract.Form]upstream.Options{
	contract.Native: {Profile: "native"}, contract.Plain: {Profile: "plain"}, contract.Chat: {API: "chat"}, contract.Messages: {API: "messages"},
}

// An outcome is what a call made of a request.
type outcome struct {
	body    rawjson.Value
	dropped []string
	err     error
}

func send(t *testing.T, options upstream.Options, fields rawjson.Object, items ...string) outcome {
	t.Helper()
	up := testkit.NewUpstream(t)
	client, err := upstream.New(up.URL, options)
	testkit.Must(t, err)
	defer client.Close()
	request := upstream.Request{Fields: rawjson.Object{rawjson.Text("model", "m")}.With(fields...), AsWritten: true}
	for _, item := range append(items, testkit.User("go")) {
		request.Context = append(request.Context, wire.Item{JSON: []byte(item)})
	}
	var dropped []string
	request.OnAccept = func(call upstream.Call) { dropped = call.Dropped }
	_, err = client.Ask(t.Context(), request, nil)
	return outcome{up.Last().Body, dropped, err}
}

const someTool = `{"type":"function","name":"f"}`

// samples has a value for each clause that needs more than the usual one.
var samples = map[string]string{
	"tools": "[" + someTool + `,{"type":"function","name":"g"}]`, "tool_choice": `"required"`, "parallel_tool_calls": "false",
	"max_output_tokens": "9999", "top_logprobs": "2", "reasoning.effort": `"high"`, "text.format": `{"type":"json_schema","name":"n","schema":{}}`,

	"tools.namespace":         `{"type":"namespace","name":"n","tools":[` + someTool + `]}`,
	"tools.tool_search":       `{"type":"tool_search","execution":"client"}`,
	"tools[].allowed_callers": `["direct","programmatic"]`,

	"input.message":                 testkit.User("earlier"),
	"input.compaction":              string(window.SummaryItem("earlier")),
	"input.configuration_update":    `{"type":"configuration_update","reasoning":{"effort":"high"}}`,
	"input.additional_tools":        `{"type":"additional_tools","tools":[{"type":"function","name":"g"}]}`,
	"input.local_shell_call_output": `{"type":"local_shell_call_output","id":"c","output":"x"}`,
}

// requestWith returns the smallest request that has what a clause is about.
func requestWith(clause contract.Clause) (fields rawjson.Object, items []string) {
	sample, tools := samples[clause.Name], someTool
	_, name, _ := strings.Cut(clause.Name, ".")
	switch {
	case strings.HasPrefix(clause.Name, contract.Tool):
		tools += "," + cmp.Or(sample, fmt.Sprintf(`{"type":%q,"name":"g"}`, name))
	case strings.HasPrefix(clause.Name, contract.ToolMember):
		tools = fmt.Sprintf(`{"type":"function","name":"f",%q:%s}`, name, cmp.Or(sample, "true"))
	case strings.HasPrefix(clause.Name, contract.Include):
		fields = fields.With(rawjson.Field("include", rawjson.Array(rawjson.Quote(name))))
	case strings.HasPrefix(clause.Name, contract.Item) && clause.Fates[contract.Plain] == contract.Sent:
		items = []string{cmp.Or(sample, fmt.Sprintf(`{"type":%q,"call_id":"c","name":"f","output":"x"}`, name))}
	case strings.HasPrefix(clause.Name, contract.Item):
		items = []string{fmt.Sprintf(`{"type":%q,"id":"i"}`, name)}
	case clause.Name != "":
		fields = fields.WithPath(rawjson.Field(clause.Name, rawjson.Value(cmp.Or(sample, `"x"`))))
	}
	return rawjson.Object{rawjson.Field("tools", rawjson.Value("["+tools+"]"))}.With(fields...), items
}

// observe makes a call with a clause's sample, and says what became of it.
func observe(t *testing.T, clause contract.Clause, options upstream.Options, without outcome) contract.Fate {
	fields, items := requestWith(clause)
	with := send(t, options, fields, items...)
	refusal, isRefused := errors.AsType[*upstream.Error](with.err)
	switch {
	case isRefused && refusal.Param == clause.Name:
		return contract.Refused
	case with.err != nil:
		t.Fatalf("%s: %v", clause.Name, with.err)
	case slices.Equal(with.dropped, []string{clause.Name}):
		return contract.Dropped
	case string(with.body) != string(without.body) && (with.dropped == nil || slices.Equal(with.dropped, []string{contract.Unanswered})): // A sample call has no output.
		return contract.Sent
	}
	return contract.Needless
}

func TestTheTableIsWhatHappens(t *testing.T) {
	t.Parallel()
	// A turn takes these out before there is a call, and reasoning needs its provider's seal. Each has tests of its own.
	notHere := []string{"input", "input.reasoning"}
	seenAs := map[contract.Fate]contract.Fate{contract.Ours: contract.Needless, contract.Taken: contract.Refused}
	for form, options := range optionsOfForm {
		fields, _ := requestWith(contract.Clause{})
		without := send(t, options, fields)
		for _, clause := range contract.Table {
			if clause.Fates[contract.Native] == contract.Ours || slices.Contains(notHere, clause.Name) {
				continue
			}
			want := cmp.Or(seenAs[clause.Fates[form]], clause.Fates[form])
			if got := observe(t, clause, options, without); got != want {
				t.Errorf("%s under %s%s: its fate is %d, and the table has %d", clause.Name, options.API, options.Profile, got, want)
			}
		}
	}
}

func TestWhatIsSaidToBeDropped(t *testing.T) {
	t.Parallel()
	chat, foreign := upstream.Options{API: "chat"}, `{"type":"reasoning","summary":[],"encrypted_content":"theirs"}`
	for _, test := range []struct {
		options       upstream.Options
		fields, item  string
		dropped, sent string
	}{
		{options: chat, fields: `{"service_tier":"auto","top_logprobs":0,"text":{"verbosity":"medium"},"include":[],"moderation":null,"truncation":"disabled"}`},
		{options: chat, fields: `{"previousResponseId":"x","text":{"tone":"dry"}}`, dropped: "previousResponseId text.tone"},
		{options: chat, fields: `{"top_logprobs":3}`, sent: `"top_logprobs":3,"logprobs":true`},
		{options: chat, fields: `{"tools":[{"type":"function","name":"f","allowed_callers":["programmatic"]}]}`, dropped: "tools[].allowed_callers", sent: `{"model":"m","stream_options"`},
		{options: chat, fields: `{}`, item: foreign, dropped: "input.reasoning"},
		{options: upstream.Options{API: "messages"}, fields: `{}`, item: `{"type":"reasoning","summary":[{"type":"summary_text","text":"hm"}]}`, dropped: "input.reasoning"},
		{options: upstream.Options{API: "messages"}, fields: `{"reasoning":{"effort":"high"},"temperature":0.5}`, dropped: "temperature"},
		{options: upstream.Options{API: "chat", Profile: "openai"}, fields: `{"text":{"verbosity":"low"},"moderation":{"model":"x"}}`, sent: `"verbosity":"low","moderation":{"model":"x"}`},
		{options: upstream.Options{API: "chat", DropFields: []string{"max_tokens", "metadata"}}, fields: `{"max_output_tokens":5,"metadata":{"a":"b"}}`, dropped: "max_output_tokens"},
		{options: upstream.Options{DropFields: []string{"text"}}, fields: `{"text":{"format":{"type":"json_object"}}}`, dropped: "text.format"},
		{options: upstream.Options{API: "chat", SetFields: []byte(`{"top_k":1}`)}, fields: `{"top_k":2}`, sent: `"top_k":2`},
		{options: upstream.Options{PassFields: []string{"background_options"}}, fields: `{"background_options":{"a":1}}`, sent: `"background_options"`},
	} {
		got := send(t, test.options, rawjson.Value(test.fields).Object(), cmp.Or(test.item, testkit.User("earlier")))
		if got.err != nil || strings.Join(got.dropped, " ") != test.dropped || !strings.Contains(string(got.body), test.sent) {
			t.Errorf("%s: dropped %q, and sent %s (%v)", test.fields, got.dropped, got.body, got.err)
		}
	}
}

func TestEachUpdatedSettingHoldsUntilItIsReplaced(t *testing.T) {
	t.Parallel()
	const format = `{"type":"json_schema","name":"n","schema":{}}`
	fields := rawjson.Value(`{"reasoning":{"effort":"low"},"text":{"format":{"type":"text"}}}`).Object()
	updates := []string{
		`{"type":"configuration_update","reasoning":{"effort":"medium"},"text":{"format":` + format + `}}`, testkit.User("one"),
		`{"type":"configuration_update","reasoning":{"effort":"high"}}`,
	}
	if body := send(t, optionsOfForm[contract.Plain], fields, updates...).body; body.Get("reasoning", "effort").Str() != "high" || string(body.Get("text", "format")) != format {
		t.Errorf("lowered: %s", body)
	}
	// A native upstream reads the items itself, and a change to the fields would cost it its prompt cache.
	if body := send(t, optionsOfForm[contract.Native], fields, updates...).body; body.Get("reasoning", "effort").Str() != "low" {
		t.Errorf("native: %s", body)
	}
}
