package messages

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// translateAnswer returns what a client gets for these events.
func translateAnswer[T ~string | ~[]byte](events ...T) (turn testkit.Turn, result delta.Result) {
	w := delta.NewWriter(delta.Options{MaxOutput: 1 << 16})
	step := w.Step(delta.StepOptions{})
	t := newTranslator(step)
	for _, data := range events {
		if !step.Done() {
			testkit.Lend(data, func(data []byte) { t.Translate(bytes.TrimSpace(data)) })
		}
	}
	if !step.Done() {
		t.End()
	}
	w.End(step.Result().Outcome)
	result = w.Result(time.Time{})
	turn.Add(w.Terminal(time.Time{})...)
	return turn, result
}

// script spells out a stream. Its steps are parted by "|", and use ' for ".
// "0 {…}" starts a block, "0 text hi" is a delta, "0." stops a block, "=reason"
// ends the message, and any other step is an event as it stands.
func script(steps string) (events []string) {
	fields := map[string]string{"text": "text", "thinking": "thinking", "signature": "signature", "input_json": "partial_json"}
	for step := range strings.SplitSeq(strings.ReplaceAll(steps, "'", `"`), "|") {
		index, rest, _ := strings.Cut(step, " ")
		kind, text, _ := strings.Cut(rest, " ")
		switch {
		case step[0] == '=':
			events = append(events, fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%q}}`, step[1:]), `{"type":"message_stop"}`)
		case step[0] < '0' || step[0] > '9':
			events = append(events, step)
		case rest == "":
			events = append(events, fmt.Sprintf(`{"type":"content_block_stop","index":%c}`, step[0]))
		case rest[0] == '{':
			events = append(events, fmt.Sprintf(`{"type":"content_block_start","index":%s,"content_block":%s}`, index, rest))
		default:
			events = append(events, fmt.Sprintf(`{"type":"content_block_delta","index":%s,"delta":{"type":"%s_delta",%q:%q}}`, index, kind, fields[kind], text))
		}
	}
	return events
}

// outline sums up a turn: the items that were done, and then how it ended.
func outline(t *testing.T, turn testkit.Turn) string {
	var lines []string
	for _, item := range turn.Items() {
		line := testkit.TextOf(item.Get("content"))
		if name := item.Get("name").Str(); name != "" {
			line = name + item.Get("arguments").Str()
		}
		if s, _ := seal.Open(item.Get("encrypted_content")); s != nil {
			if s.Field != seal.ThinkingField {
				t.Errorf("a seal has the field %q", s.Field)
			}
			line = fmt.Sprintf("think(%s,%s,%s)", line, s.Signature, s.Redacted)
			if s.Resumes {
				line = "+" + line
			}
		}
		lines = append(lines, strings.ReplaceAll(line, `"`, "'"))
	}
	reason := turn.Last().Get("response", "incomplete_details", "reason").Str()
	return strings.Join(append(lines, strings.TrimSpace(turn.Status()+" "+reason)), "|")
}

const (
	startText  = `{'type':'text','text':''}`
	startThink = `{'type':'thinking','thinking':'','signature':''}`
	startF     = `{'type':'tool_use','id':'a','name':'f','input':{}}`
	startG     = `{'type':'tool_use','id':'b','name':'g','input':{'n':1}}`
	atLimit    = "incomplete max_output_tokens"
)

var answerScripts = map[string]struct{ steps, want string }{
	"thinking in order": {
		"0 " + startThink + "|0 thinking a|0 signature S|0 signature 1|0.|1 {'type':'redacted_thinking','data':'R'}|1.|2 " + startThink + "|2 signature S2|2.|3 " +
			startThink + "|3 thinking a|3 signature S3|3.|4 " + startText + "|4 text hi|4.|=end_turn",
		"think(a,S1,)|think(,,R)|think(,S2,)|think(a,S3,)|hi|completed",
	},
	"thinking with nothing":    {"0 " + startThink + "|0.|1 text hi|=end_turn", "think(,,)|hi|completed"},
	"white space in thinking":  {"0 " + startThink + "|0 thinking  \n|0 signature S|0.|1 text hi|=end_turn", "think( \n,S,)|hi|completed"},
	"a late empty signature":   {"0 " + startThink + "|0 thinking a|1 " + startText + "|1 text hi|0 signature |0.|1.|=end_turn", "think(a,,)|hi|completed"},
	"a late signature":         {"0 " + startThink + "|0 thinking a|1 " + startG + "|0 signature S|0.|1.|=tool_use", "think(a,,)|g{'n':1}|+think(,S,)|completed"},
	"a late signature, cut":    {"0 " + startThink + "|0 thinking a|1 text hi|0 signature S|=max_tokens", "think(a,,)|hi|+think(,S,)|" + atLimit},
	"a signature before text":  {"0 " + startThink + "|0 thinking a|1 " + startText + "|0 signature S|1 text hi|=end_turn", "think(a,S,)|hi|completed"},
	"thinking resumes":         {"0 " + startThink + "|0 thinking a|1 text hi|0 thinking b|0 signature S|=end_turn", "think(a,,)|hi|+think(b,S,)|completed"},
	"signed, and then a limit": {"0 " + startThink + "|0 thinking a|0 signature S|0.|=max_tokens", "think(a,S,)|" + atLimit},
	"thinking in a text block": {"0 " + startText + "|0 thinking a|0 signature S|0 text hi|=end_turn", "think(a,S,)|hi|completed"},

	"citations split a text":  {"0 {'type':'text','text':'a'}|0.|1 " + startText + "|{'type':'content_block_delta','index':1,'delta':{'type':'citations_delta'}}|1 text b|1.|=end_turn", "ab|completed"},
	"a tag that never closes": {"0 text <think>a|1 " + startF + "|1.|2 text hi|=end_turn", "a|f{}|hi|completed"},
	"a split character":       {`{'type':'content_block_delta','delta':{'type':'text_delta','text':'\ud83d'}}|{'type':'content_block_delta','delta':{'type':'text_delta','text':'\ude00'}}|=end_turn`, "😀|completed"},
	"unknown things":          {"{'type':'ping'}|{'type':'new'}|noise|0 {'type':'server_tool_use','name':'s'}|0 input_json {}|0 text no|0.|1 text hi|=end_turn", "hi|completed"},

	"opening input":            {"0 " + startG + "|0.|1 {'type':'tool_use','id':'c','name':'h'}|1 input_json |1.|=tool_use", "g{'n':1}|h{}|completed"},
	"input in a string":        {"0 {'type':'tool_use','name':'f','input':'{ }'}|0.|=tool_use", "f{ }|completed"},
	"deltas replace the input": {"0 " + startG + "|0 input_json {'n':|0 input_json 2}|0.|=end_turn", "g{'n':2}|completed"},
	"calls overlap":            {"0 " + startF + "|1 " + startG + "|1 input_json {'n':2}|0 input_json {'n':3}|0.|1.|=tool_use", "f{'n':3}|g{'n':2}|completed"},
	"calls share an index":     {"0 " + startF + "|0.|0 " + startG + "|0.|=tool_use", "f{}|g{'n':1}|completed"},
	"the model's own mistake":  {"0 " + startF + "|0 input_json {n}|0.|1 " + startG + "|1.|=tool_use", "f{n}|g{'n':1}|completed"},
	"cut before its arguments": {"0 " + startG + "|0.|1 " + startF + "|1 input_json |1.|=max_tokens", "g{'n':1}|" + atLimit},
	"cut in its arguments":     {"0 " + startF + "|0 input_json {'n':|0.|=max_tokens", atLimit},
	"whole before a pause":     {"0 " + startF + "|0 input_json {'n':1}|0.|=pause_turn", "f{'n':1}|" + atLimit},
	"a refused call":           {"0 " + startF + "|0 input_json {'n':1}|0.|=refusal", "incomplete content_filter"},
	"a call against a schema":  {"0 " + startF + "|0 input_json {'n':1}|0.|=schema_enforcement_failed", "failed"},
	"a call and no end":        {"0 " + startF + "|0 input_json {'n':1}|0.", "failed"},
	"arguments with no call":   {"0 text hi|1 input_json {}|=tool_use", "failed"},

	"no message_stop":             {"0 text hi|{'type':'message_delta','delta':{'stop_reason':'end_turn'}}", "hi|completed"},
	"no stop reason":              {"0 " + startG + "|0.|{'type':'message_stop'}", "g{'n':1}|completed"},
	"no stop reason or output":    {"{'type':'message_stop'}", "failed"},
	"no stop reason, half a call": {"0 " + startF + "|0 input_json {|0.|{'type':'message_stop'}", "failed"},
	"a gateway's second reason":   {"0 text hi|{'type':'message_delta','delta':{'stop_reason':'max_tokens'}}|=end_turn", "hi|" + atLimit},
	"a damaged event":             {"0 text hi|{'type':'content_bl|=end_turn", "failed"},

	"a whole message": {
		"{'type':'message','content':[{'type':'thinking','thinking':'a','signature':'S'},{'type':'text','text':'hi'}," + startG + "],'stop_reason':'tool_use'}",
		"think(a,S,)|hi|g{'n':1}|completed",
	},
	"a whole message, cut": {"{'type':'message','content':[" + startF + "," + startG + "],'stop_reason':'max_tokens'}", "f{}|" + atLimit},
}

func TestAnswers(t *testing.T) {
	for name, c := range answerScripts {
		turn, _ := translateAnswer(script(c.steps)...)
		if got, err := outline(t, turn), turn.Check(false); got != c.want || err != nil {
			t.Errorf("%s:\n got %q (%v)\nwant %q", name, got, err, c.want)
		}
	}
}

func TestDeltasAreNotHeldBack(t *testing.T) {
	w := delta.NewWriter(delta.Options{})
	translator := newTranslator(w.Step(delta.StepOptions{}))
	for _, event := range script("0 " + startThink + "|0 thinking a|1 " + startText + "|1 text b|2 " + startF + "|2 input_json {}|2.|3 " + startG + "|3 input_json {") {
		var turn testkit.Turn
		translator.Translate([]byte(event))
		turn.Add(w.Flush()...)
		if strings.Contains(event, "content_block_delta") && turn.Last().Get("delta").Blank() {
			t.Errorf("%s gave %s", event, turn)
		}
	}
}

func TestRegularAnswerNeedsNoRepair(t *testing.T) {
	_, result := translateAnswer(script("0 " + startThink + "|0 thinking a|0 signature S|0.|1 " + startText + "|1 text b|1.|2 " + startF + "|2.|3 " + startG + "|3.|=tool_use")...)
	if result.Status != wire.Completed || len(result.Repairs) > 0 {
		t.Errorf("%s with %v", result.Status, result.Repairs)
	}
}

func TestAnswerThatIsCutCleanlyNeedsNoRepair(t *testing.T) {
	const text, thought = "0 {'type':'text'}|0 text a|0.|", "0 {'type':'thinking'}|0 thinking b|0.|"
	const halfCall = "0 {'type':'tool_use','id':'c','name':'f'}|0 input_json {|0.|"
	then := func(a, b string) string { return a + strings.ReplaceAll(b, "0", "1") }
	for _, reason := range []string{"max_tokens", "refusal"} {
		for _, steps := range []string{"", text, thought, halfCall, then(thought, text), then(text, halfCall)} {
			turn, result := translateAnswer(script("{'type':'message_start','message':{}}|" + steps + "=" + reason)...)
			if result.Status != "incomplete" || len(result.Repairs) > 0 {
				t.Errorf("%s after %s needed %s: %s", reason, steps, result.Repairs, turn)
			}
		}
	}
}

func TestAnswerUsage(t *testing.T) {
	spell := strings.NewReplacer("IN", "'input_tokens'", "OUT", "'output_tokens'", "READ", "'cache_read_input_tokens'", "WRITE", "'cache_creation_input_tokens'").Replace
	// The counts are input, cached, written, output, reasoning and total.
	for _, c := range []struct{ first, last, want string }{
		{"IN:1,READ:20,WRITE:300,OUT:1", "OUT:7,'output_tokens_details':{'thinking_tokens':4}", "[321 20 300 7 4 328]"},
		{"IN:5,READ:20,OUT:1", "IN:6,READ:null,OUT:7", "[26 20 0 7 0 33]"},
		{"IN:0,OUT:0", "IN:5,OUT:7", "[5 0 0 7 0 12]"},
		{"IN:25,OUT:0", "IN:0,READ:25,OUT:7", "[25 25 0 7 0 32]"},
		{"IN:5,READ:20,OUT:7", "IN:0,READ:0,OUT:0", "[25 20 0 7 0 32]"},
		{"IN:0,OUT:0", "", "null"},
		{"IN:0,OUT:0", "'total_tokens':9", "null"},
		{"IN:5,READ:20,OUT:1,'total_tokens':26", "OUT:7,'total_tokens':532", "[25 20 0 507 500 532]"},
		{"IN:5,READ:20,OUT:1", "OUT:7,'total_tokens':32", "[25 20 0 7 0 32]"},
		{"IN:5,READ:20,OUT:1", "OUT:7,'total_tokens':12", "[25 20 0 7 0 32]"},
	} {
		turn, _ := translateAnswer(script(spell("{'type':'message_start','message':{'usage':{" + c.first + "}}}|0 text hi|{'type':'message_delta','usage':{" + c.last + "}}|=end_turn"))...)
		got := "null"
		if u, _ := wire.ReadUsage(turn.Last().Get("response", "usage")); u != nil {
			got = fmt.Sprint([]int{u.InputTokens, u.InputDetails.CachedTokens, u.InputDetails.CacheWriteTokens, u.OutputTokens, u.OutputDetails.ReasoningTokens, u.TotalTokens})
		}
		if got != c.want {
			t.Errorf("%s and then %s: got %s", c.first, c.last, got)
		}
	}
}

func TestAnswerFailures(t *testing.T) {
	long := strings.Repeat("x", 1<<16)
	for steps, want := range map[string]string{
		"0 text hi|=model_context_window_exceeded":                                                      wire.CodeOverflow,
		"{'type':'error','error':{'type':'invalid_request_error','message':'prompt is too long'}}":      wire.CodeOverflow,
		"{'choices':[{'delta':{'content':'another API'}}]}":                                             wire.CodeCut,
		"0 signature " + long + "|=end_turn":                                                            wire.CodeTooLarge,
		"0 " + startF + "|0 input_json " + long + "|=tool_use":                                          wire.CodeTooLarge,
		strings.Repeat("0 {'type':'new'}|", 1000) + "=end_turn":                                         wire.CodeTooLarge,
		"{'type':'message','content':[" + strings.Repeat("{},", 1000) + "{}],'stop_reason':'end_turn'}": wire.CodeTooLarge,
	} {
		if turn, _ := translateAnswer(script(steps)...); turn.Code() != want {
			t.Errorf("%.80s: got %.400s", steps, turn.Last())
		}
	}
}

func TestAnswerPassesErrorsOn(t *testing.T) {
	for _, event := range script("{'type':'error','error':{'type':'overloaded_error','message':'no'}}|{'error':{'code':500,'message':'no'}}|{'code':'Throttling','message':'no'}") {
		if turn, result := translateAnswer(event, `{"type":"message_stop"}`); result.Status != wire.Failed || result.Message != "no" {
			t.Errorf("%s: got %s", event, turn.Last())
		}
	}
}

func FuzzAnswer(f *testing.F) {
	for _, c := range testkit.Cases(f) {
		if c.API == "messages" {
			f.Add([]byte(strings.ReplaceAll(c.Body, "data: ", "")))
		}
	}
	for _, c := range answerScripts {
		f.Add([]byte(strings.Join(script(c.steps), "\n")))
	}
	f.Fuzz(func(t *testing.T, lines []byte) {
		turn, result := translateAnswer(bytes.Split(lines, []byte("\n"))...)
		testkit.Must(t, turn.Check(slices.Contains(result.Repairs, "final_text_differs")))
	})
}
