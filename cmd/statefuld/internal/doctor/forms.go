package doctor

import (
	"context"
	"fmt"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	shortCallID = "doctor001" // nine letters and digits, which the strictest provider asks for
	longCallID  = "call_0123456789abcdef-0123456789abcdef-0123456789abcdef"

	// tinyImage is a grey square of 32 pixels. Some providers refuse a smaller one.
	tinyImage = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAAJklEQVR42u3NMQ0AAAwDoEqv9KrYsQQMkB6LQCAQCAQCgUAg+BIMLd4AWwUPN68AAAAASUVORK5CYII="
)

var sayOK = userSays("Reply with OK. Call no tool.")

// forms are the shapes of request that a Codex thread comes to, and that some
// providers refuse. Each has one such shape, so that a refusal has one cause.
// Every request has a token limit.
var forms = [...]struct {
	name string
	request
}{
	{"a step with no reasoning", afterCall(shortCallID, "Fog.")},
	{"two user messages in a row", request{input: items(userSays("Hello."), sayOK)}},
	{"a user message after a tool's result", afterCall(shortCallID, "Fog.", sayOK)},
	{"an empty tool result", afterCall(shortCallID, "")},
	{"a long call id", afterCall(longCallID, "Fog.")},
	{"the effort xhigh", request{input: items(sayOK), fields: rawjson.Object{effort("xhigh")}}},
	{"an image", request{input: items(rawjson.Value(`{"type":"message","role":"user","content":[` +
		`{"type":"input_text","text":"Reply with OK."},{"type":"input_image","image_url":"` + tinyImage + `"}]}`))}},
	{"a JSON schema", request{input: items(userSays("Reply in JSON, with ok set to true.")), fields: rawjson.Value(
		`{"text":{"format":{"type":"json_schema","name":"reply","strict":true,"schema":` +
			`{"type":"object","properties":{"ok":{"type":"boolean"}},"required":["ok"],"additionalProperties":false}}}}`).Object()}},
	{"Codex's tools and fields", request{
		input: items(rawjson.Value(`{"type":"message","role":"developer","content":[{"type":"input_text","text":"Be brief."}]}`), sayOK),
		fields: codexFields.With(rawjson.Field("tools", rawjson.Array(
			rawjson.Value(`{"type":"custom","name":"apply_patch","description":"Edits files."}`),
			fmt.Appendf(nil, `{"type":"namespace","name":"office","description":"Office tools.","tools":[%s]}`, noteTool("Takes notes.")),
		))),
	}},
}

// playForms sends every form, and describes those that no adaptation got accepted.
func (t *trial) playForms(ctx context.Context) (stillRefused []string) {
	for _, form := range forms {
		if a := t.play(ctx, form.name, form.request); a.failure != nil {
			stillRefused = append(stillRefused, a.failureFinding().about(form.name).Evidence...)
		}
	}
	return stillRefused
}

func effort(level string) rawjson.Member {
	return rawjson.Field("reasoning", rawjson.Object{rawjson.Text("effort", level)}.Raw())
}

func afterCall(callID, result string, more ...rawjson.Value) request {
	return request{input: append(items(weatherQuestion, weatherCall(callID), weatherResult(callID, result)), more...), fields: weatherTool}
}

func weatherCall(callID string) rawjson.Value {
	return rawjson.Object{
		rawjson.Text("type", wire.FunctionCall), rawjson.Text("call_id", callID),
		rawjson.Text("name", "get_weather"), rawjson.Text("arguments", `{"location":"San Francisco"}`),
	}.Raw()
}

func weatherResult(callID, text string) rawjson.Value {
	return rawjson.Object{rawjson.Text("type", wire.FunctionCallOutput), rawjson.Text("call_id", callID), rawjson.Text("output", text)}.Raw()
}
