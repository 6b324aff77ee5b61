package delta

import "github.com/statefuld/statefuld/internal/wire"

// A channel is one kind of text, and the names by which the API streams it.
type channel struct {
	delta, done string // its events
	field       string // where its done event, and its part or item, hold the text
	kind        string // the type of item that has it

	// For a text that is a part of an item; empty for a call.
	list, index, partType string
	partAdded, partDone   string
}

func newChannel(name, field, kind, list, partType string) *channel {
	part := map[string]string{"content": "response.content_part", "summary": "response.reasoning_summary_part"}[list]
	return &channel{
		delta: "response." + name + ".delta", done: "response." + name + ".done", field: field, kind: kind,
		list: list, index: list + "_index", partType: partType, partAdded: part + ".added", partDone: part + ".done",
	}
}

var (
	outputText    = newChannel("output_text", "text", wire.Message, "content", "output_text")
	refusalText   = newChannel("refusal", "refusal", wire.Message, "content", "refusal")
	reasoningText = newChannel("reasoning_text", "text", wire.Reasoning, "content", "reasoning_text")
	summaryText   = newChannel("reasoning_summary_text", "text", wire.Reasoning, "summary", "summary_text")
	arguments     = newChannel("function_call_arguments", "arguments", wire.FunctionCall, "", "")
	customInput   = newChannel("custom_tool_call_input", "input", wire.CustomCall, "", "")
)
