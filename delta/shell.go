package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// withoutCommands returns a shell call's fields as they are before its commands are streamed.
func withoutCommands(fields rawjson.Object) rawjson.Object {
	if fields.Get("action").Get("commands").Kind() != '[' {
		return fields
	}
	return fields.WithPath(rawjson.Field("action.commands", rawjson.Value("[]")))
}

// emitCommands streams the commands of the open shell call. The call is whole by
// now, so each command is one delta.
func (s *Step) emitCommands() {
	for i, command := range slices.Collect(s.w.open.output.fields.Get("action").Get("commands").Elements()) {
		at := append(s.w.open.place(), rawjson.Field("command_index", rawjson.Int(i))).AppendMembers(nil)
		text := rawjson.Quote(textOf(command))
		s.w.emitAt("response.shell_call_command.added", at, rawjson.Text("command", ""))
		s.w.emitAt("response.shell_call_command.delta", at, rawjson.Field("delta", text))
		s.w.emitAt("response.shell_call_command.done", at, rawjson.Field("command", text))
	}
}
