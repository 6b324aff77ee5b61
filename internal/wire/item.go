package wire

import (
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// The item types that statefuld reads. Others are only carried.
const (
	Message             = "message"
	Reasoning           = "reasoning"
	FunctionCall        = "function_call"
	FunctionCallOutput  = "function_call_output"
	CustomCall          = "custom_tool_call"
	CustomCallOutput    = "custom_tool_call_output"
	ToolSearchCall      = "tool_search_call"
	ToolSearchOutput    = "tool_search_output"
	AdditionalTools     = "additional_tools"
	AgentMessage        = "agent_message"
	ItemReference       = "item_reference"
	Compaction          = "compaction"
	CompactionTrigger   = "compaction_trigger"
	ConfigurationUpdate = "configuration_update"
	ShellCall           = "shell_call"
	ShellOutput         = "shell_call_output"
	LocalShellCall      = "local_shell_call"
	LocalShellOutput    = "local_shell_call_output"
	ApplyPatchCall      = "apply_patch_call"
	ApplyPatchOutput    = "apply_patch_call_output"
	SearchCall          = "web_search_call"
	MCPListing          = "mcp_list_tools"
	MCPCall             = "mcp_call"
	ApprovalRequest     = "mcp_approval_request"
	ApprovalResponse    = "mcp_approval_response"
)

// Header is the part of an item that says what it is.
type Header struct {
	Type   string // filled in where the API lets a client leave it out
	ID     string
	Role   string
	CallID string
}

// HeaderOf reads an item's header.
func HeaderOf(item rawjson.Value) Header {
	var h Header
	for name, value := range item.Members() {
		switch string(name) {
		case "type":
			h.Type = value.Str()
		case "id":
			h.ID = value.Str()
		case "role":
			h.Role = value.Str()
		case "call_id":
			h.CallID = value.Str()
		}
	}
	switch {
	case h.Type == LocalShellOutput && h.CallID == "":
		h.CallID = h.ID // The API gives this one type no call_id, though some clients send one.
	case h.Type != "":
	case h.Role != "":
		h.Type = Message
	case h.ID != "":
		h.Type = ItemReference
	}
	return h
}

// NeedsID reports whether the item's id is what links it to another item.
func (h Header) NeedsID() bool {
	return h.Type == ApprovalRequest || h.Type == LocalShellOutput && h.ID == h.CallID
}

// IsOutput reports whether the item answers a call.
func (h Header) IsOutput() bool { return h.CallID != "" && strings.HasSuffix(h.Type, "_output") }

// IsCall reports whether the item is a call that an output can answer.
func (h Header) IsCall() bool { return h.CallID != "" && !h.IsOutput() }

// UserMessage returns a user message that holds text, a JSON string.
func UserMessage(text rawjson.Value) rawjson.Value { return UserParts(TextPart("user", text)) }

// UserParts returns a user message with some content parts.
func UserParts(parts ...rawjson.Value) rawjson.Value {
	return rawjson.Object{rawjson.Text("type", Message), rawjson.Text("role", "user"), rawjson.Field("content", rawjson.Array(parts...))}.Raw()
}

// TextPart returns the content part that holds text, a JSON string, in a message of some role.
func TextPart(role string, text rawjson.Value) rawjson.Value {
	if role == "assistant" {
		return rawjson.Object{rawjson.Text("type", "output_text"), rawjson.Field("text", text), rawjson.Field("annotations", rawjson.Value("[]"))}.Raw()
	}
	return rawjson.Object{rawjson.Text("type", "input_text"), rawjson.Field("text", text)}.Raw()
}

// FullForm returns an item as the API lists it, however it was sent: with a
// type, an id, a status, and a message's content as parts.
func FullForm(item rawjson.Value, id string) rawjson.Value {
	h, o := HeaderOf(item), item.Object()
	o = o.With(rawjson.Text("type", h.Type), rawjson.Text("id", id), rawjson.Field("status", o.Get("status").Or(rawjson.Quote(Completed))))
	if h.Type == LocalShellOutput && h.CallID != id {
		o = o.With(rawjson.Text("call_id", h.CallID)) // Its new id no longer names its call.
	}
	if content := o.Get("content"); h.Type == Message && content.Kind() == '"' {
		o = o.With(rawjson.Field("content", rawjson.Array(TextPart(h.Role, content))))
	}
	return withFullParts(o).Raw()
}

// AsUpstreamSentIt returns a repaired output item in the form in which its
// upstream takes it back: under the upstream's id for it, or under none.
func AsUpstreamSentIt(item rawjson.Value, upstreamID string) rawjson.Object {
	o := item.Object().Without("id")
	if upstreamID != "" {
		o = append(rawjson.Object{rawjson.Text("id", upstreamID)}, o...)
	}
	if o.Get("type").Str() == Reasoning {
		o = o.Without("status") // OpenAI refuses a reasoning item that has one.
	}
	return o
}

// MessageText returns the text of an assistant message, and "" for any other item.
func MessageText(item rawjson.Value) string {
	if item.Get("type").Str() != Message {
		return ""
	}
	var text strings.Builder
	for part := range item.Get("content").Elements() {
		text.Write(part.Get("text").Text())
	}
	return text.String()
}

// Item is one input or output item. Its bytes are shared, and must never be changed.
type Item struct {
	JSON       rawjson.Value // as the client saw it
	UpstreamID string        // the id that the upstream knows it by, if any
	Name       *ItemName     // set by the store
}
