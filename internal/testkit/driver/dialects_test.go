package driver

import (
	"fmt"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

// A speech is what a model says: a thought, and then a text or a call.
type speech struct {
	thought, text string
	callID        string // makes the text the argument of a call
	function      string // the one that is called
	isAtLimit     bool
	bill          tokens
}

func (s speech) arguments() string {
	if s.function == toolName {
		return `{"path":"` + s.text + `"}`
	}
	return `{"query":"` + s.text + `"}`
}

func (s speech) spoken() string {
	if s.callID != "" {
		return s.arguments()
	}
	return s.text
}

// wordByWord returns an event for each word of what is spoken. The format takes that word as a JSON string.
func (s speech) wordByWord(format string) (events []string) {
	for word := range strings.SplitAfterSeq(s.spoken(), " ") {
		events = append(events, fmt.Sprintf(format, rawjson.Quote(word)))
	}
	return events
}

// A dialect spells a speech as the events of one API. The usage is all in the ending,
// so a call that is stopped before that has reported none.
type dialect func(speech) (body, ending []string)

var dialects = map[string]dialect{"responses": responsesEvents, "chat": chatEvents, "messages": messagesEvents}

func responsesEvents(s speech) (body, ending []string) {
	said := testkit.Assistant(s.text)
	if s.callID != "" {
		said = testkit.Call(s.callID, s.function, s.arguments())
	}
	events := testkit.Events(fmt.Sprintf(`{"type":"reasoning","summary":[{"type":"summary_text","text":%q}],"encrypted_content":%[1]q}`, s.thought), said)
	last := len(events) - 1
	events[last] = strings.Replace(events[last], testkit.Usage,
		fmt.Sprintf(`{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}`, s.bill.input, s.bill.output, s.bill.total()), 1)
	if s.isAtLimit {
		events[last] = strings.NewReplacer("response.completed", "response.incomplete",
			`"status":"completed"`, `"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}`).Replace(events[last])
	}
	return events[:last-1], events[last-1:]
}

func chatEvents(s speech) (body, ending []string) {
	body = []string{testkit.Chunk(`{"reasoning_content":%q}`, s.thought)}
	delta, finish := `{"content":%s}`, "stop"
	switch {
	case s.callID != "":
		body = append(body, testkit.Chunk(`{"tool_calls":[{"index":0,"id":%q,"type":"function","function":{"name":%q,"arguments":""}}]}`, s.callID, s.function))
		delta, finish = `{"tool_calls":[{"index":0,"function":{"arguments":%s}}]}`, "tool_calls"
	case s.isAtLimit:
		finish = "length"
	}
	return append(body, s.wordByWord(testkit.Chunk("%s", delta))...), []string{
		fmt.Sprintf(`{"choices":[{"index":0,"delta":{},"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, finish, s.bill.input, s.bill.output),
		"[DONE]",
	}
}

func messagesEvents(s speech) (body, ending []string) {
	block, delta, finish := `{"type":"text","text":""}`, `{"type":"text_delta","text":%s}`, "end_turn"
	switch {
	case s.callID != "":
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, s.callID, s.function)
		delta, finish = `{"type":"input_json_delta","partial_json":%s}`, "tool_use"
	case s.isAtLimit:
		finish = "max_tokens"
	}
	body = []string{
		`{"type":"message_start","message":{"id":"msg_up","type":"message","role":"assistant","content":[]}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		fmt.Sprintf(`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":%q}}`, s.thought),
		fmt.Sprintf(`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":%q}}`, s.thought),
		`{"type":"content_block_stop","index":0}`,
		`{"type":"content_block_start","index":1,"content_block":` + block + `}`,
	}
	return append(body, s.wordByWord(`{"type":"content_block_delta","index":1,"delta":`+delta+`}`)...), []string{
		`{"type":"content_block_stop","index":1}`,
		fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%q},"usage":{"input_tokens":%d,"output_tokens":%d}}`, finish, s.bill.input, s.bill.output),
		`{"type":"message_stop"}`,
	}
}
