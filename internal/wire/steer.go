package wire

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Steered is the reason of a response that is incomplete because a successor takes over, with new input.
const Steered = "steered"

// The codes with which a response.steer or a response.inject fails.
const (
	CodeResponseNotFound = "response_not_found"         // it is neither running nor recent on this socket
	CodeInvalidInput     = "invalid_input"              // the frame has another field, or input that is not a user's
	CodeCannotSteer      = "steering_not_supported"     // it belongs to a conversation, or is a compaction or a prewarm
	CodeTooManySteers    = "too_many_pending_steers"    // the response's queue or the socket's is full
	CodeAlreadyCompleted = "response_already_completed" // it waits for nothing, or has been continued
	CodeNotActive        = "response_not_active"        // it has ended in another way, or the server is shutting down
	CodeNoSuccessor      = "successor_creation_failed"  // the successor was refused or has failed, but the steered response can be continued
)

// A Steer is one response.steer.
type Steer struct {
	ID     string // empty until it is accepted
	Target string
	Input  rawjson.Value // as the client sent it
}

// ReadSteer reads what it can of a frame, and keeps none of its memory.
func ReadSteer(frame rawjson.Value) Steer {
	return Steer{Target: frame.Get("previous_response_id").Str(), Input: bytes.Clone(frame.Get("input").OneLine())}
}

// CheckSteer returns an error with the code invalid_input for a frame that is no valid response.steer.
func CheckSteer(frame rawjson.Value) *Error {
	err := checkSteer(frame)
	if err == nil {
		return nil
	}
	e := AsError(err)
	e.Code = CodeInvalidInput
	return e
}

func checkSteer(frame rawjson.Value) error {
	if err := checkOnly("", frame, "type", "previous_response_id", "input"); err != nil {
		return err
	}
	input := frame.Get("input")
	switch {
	case frame.Get("previous_response_id").Str() == "":
		return Missing("previous_response_id")
	case input.Kind() == '"':
		return nil
	case input.Kind() != '[' || input.First() == nil:
		return BadParam("input", "must be a string, or an array with at least one message.")
	}
	items, err := splitItems("input", input)
	for i := 0; err == nil && i < len(items); i++ {
		err = checkUserMessage(fmt.Sprintf("input[%d]", i), items[i])
	}
	return err
}

func checkUserMessage(path string, item rawjson.Value) error {
	if h := HeaderOf(item); h.Type != Message || h.Role != "user" {
		return BadParam(path, "must be a message with the role user.")
	}
	content := item.Get("content")
	if content.Null() {
		return Missing(path + ".content")
	}
	for part := range content.Elements() {
		if !slices.Contains([]string{"input_text", "input_image", "input_file"}, part.Get("type").Str()) {
			return BadParam(path+".content", "may have only input_text, input_image and input_file parts.")
		}
	}
	return checkOnly(path+".", item, "type", "role", "content")
}

func checkOnly(prefix string, object rawjson.Value, allowed ...string) error {
	for name, value := range object.Members() {
		if !value.Null() && !slices.Contains(allowed, string(name)) {
			return Errorf(http.StatusBadRequest, CodeInvalidInput, "A response.steer cannot have the field %.64q.", prefix+string(name))
		}
	}
	return nil
}

// Messages returns the input of a valid steer as items.
func (s Steer) Messages() []rawjson.Value {
	if s.Input.Kind() == '"' {
		return []rawjson.Value{UserMessage(s.Input)}
	}
	return slices.Collect(s.Input.Elements())
}

// A SideEvent answers a client's frame about a response, and is no part of that response.
type SideEvent struct {
	Type   string
	Fields rawjson.Object
}

// Numbered returns the event as it is sent.
func (e SideEvent) Numbered(sequence int) []byte {
	return append(rawjson.Object{rawjson.Text("type", e.Type), rawjson.Field("sequence_number", rawjson.Int(sequence))}, e.Fields...).Raw()
}

func (s Steer) field(more ...rawjson.Member) rawjson.Member {
	var o rawjson.Object
	if s.ID != "" {
		o = append(o, rawjson.Text("id", s.ID))
	}
	return rawjson.Field("steer", append(append(o, rawjson.Text("previous_response_id", s.Target)), more...).Raw())
}

// Accepted says that the server now owns the input.
func (s Steer) Accepted() SideEvent {
	return SideEvent{"response.steer.accepted", rawjson.Object{s.field()}}
}

// Pending says that the input waits for a request which fills in the stubs of [RequiredInput].
func (s Steer) Pending(required []rawjson.Value) SideEvent {
	return SideEvent{"response.steer.pending", rawjson.Object{
		s.field(), rawjson.Text("reason", "waiting_for_required_input"), rawjson.Field("required_input", rawjson.Array(required...)),
	}}
}

// Failed gives the input back.
func (s Steer) Failed(e *Error) SideEvent {
	return SideEvent{"response.steer.failed", rawjson.Object{s.field(rawjson.Field("input", s.Input)), sideError(e)}}
}

// InjectFailed gives back the input of a response.inject.
func InjectFailed(frame rawjson.Value, e *Error) SideEvent {
	return SideEvent{"response.inject.failed", rawjson.Object{
		rawjson.Text("response_id", InjectTarget(frame)),
		rawjson.Field("input", frame.Get("input").Or(rawjson.Value("[]")).OneLine()), sideError(e),
	}}
}

// sideError has the one type of error that the SDKs allow in these events.
func sideError(e *Error) rawjson.Member {
	return rawjson.Field("error", ErrorObject(e).Object().With(rawjson.Text("type", "invalid_request_error")).Raw())
}

// RequiredInput returns the stub of the item with which the client answers a call or an approval request.
func RequiredInput(item rawjson.Value) rawjson.Value {
	h := HeaderOf(item)
	stub := rawjson.Object{rawjson.Text("type", h.Type+"_output"), rawjson.Text("call_id", h.CallID)}
	switch h.Type {
	case ApprovalRequest:
		stub = rawjson.Object{rawjson.Text("type", ApprovalResponse), rawjson.Text(ApprovalReference, h.ID)}
	case FunctionCall:
		stub = append(stub, rawjson.Field("name", item.Get("name")))
	case ToolSearchCall:
		stub = stub.With(rawjson.Text("type", ToolSearchOutput), rawjson.Text("execution", "client"))
	}
	return stub.Raw()
}

// InjectTarget returns the id of the response that a response.inject names.
func InjectTarget(frame rawjson.Value) string { return frame.Get("response_id").Str() }
