package tools

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// bookkeeping names the fields of an item of an unknown type that the model need not read.
var bookkeeping = []string{"type", "id", "call_id", "status", "name", "namespace", "internal_chat_message_metadata_passthrough"}

// A Call is an earlier call of any tool, as a call of the function that stands for it.
type Call struct {
	Tool Key
	// Arguments is an object, or a JSON string with what the model wrote. Neither has been checked.
	Arguments rawjson.Value
	// Fault, if set, says why the call did nothing. The model reads it in place of the output.
	Fault string
}

// ReadCall reads a call item of a context. It is the reverse of [Key.Raise].
func ReadCall(itemType string, item rawjson.Value) Call {
	if b := builtinCalledBy(itemType); b != nil {
		arguments, fault := b.lower(item)
		c := Call{Tool: b.key(), Arguments: arguments}
		if fault != nil {
			c.Fault = fmt.Sprintf("Nothing was done, because %v. Correct the arguments, and call the tool again.", fault)
		}
		return c
	}
	c := Call{Tool: Key{itemType, item.Get("namespace").Str(), cmp.Or(item.Get("name").Str(), itemType)}, Arguments: item.Get("arguments")}
	switch itemType {
	case wire.FunctionCall:
	case wire.ToolSearchCall:
		c.Tool = searchKey
	case wire.CustomCall:
		c.Arguments = rawjson.Object{rawjson.Field(inputParameter, item.Get("input").Or(rawjson.Value(`""`)))}.Raw()
	default:
		c.Arguments = item.Object().Without(bookkeeping...).Raw()
	}
	return c
}

// DescribeOutput returns what the model reads for an output item that has a form of
// its own, and not text or content parts.
func DescribeOutput(itemType string, item rawjson.Value) string {
	switch itemType {
	case wire.ShellOutput:
		results := item.Get("output")
		if results.First().Get("outcome") == nil {
			return string(results) // It is not in the API's form, so the model reads it as it is.
		}
		return describeCommands(results)
	case wire.ApplyPatchOutput:
		return describePatch(item)
	}
	return string(item.Object().Without(bookkeeping...).Raw())
}

// DescribeFound returns what the model reads as the output of a search for tools.
func DescribeFound(tools []Tool) string {
	if len(tools) == 0 {
		return "No tools were found."
	}
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Key.flatName()
	}
	return "These tools can now be called: " + strings.Join(names, ", ")
}

// describeCommands writes a shell's results as plain text, which a model reads
// better than the same text escaped in JSON.
func describeCommands(results rawjson.Value) string {
	var blocks []string
	for result := range results.Elements() {
		lines := []string{fmt.Sprintf("Command %d %s.", len(blocks)+1, describeOutcome(result.Get("outcome")))}
		for _, stream := range []string{"stdout", "stderr"} {
			if text := result.Get(stream).Str(); text != "" {
				lines = append(lines, stream+":", text)
			}
		}
		blocks = append(blocks, strings.Join(lines, "\n"))
	}
	return strings.Join(blocks, "\n\n")
}

func describeOutcome(outcome rawjson.Value) string {
	if outcome.Get("type").Str() == "timeout" {
		return "timed out"
	}
	if code := outcome.Get("exit_code"); !code.Null() {
		return "exited with code " + string(code)
	}
	return "ended"
}

// describePatch writes the result of an apply_patch call, whose status may be all that it has.
func describePatch(item rawjson.Value) string {
	verdict := "The patch was applied."
	if item.Get("status").Str() == wire.Failed {
		verdict = "The patch failed."
	}
	return strings.TrimSpace(verdict + "\n" + item.Get("output").Str())
}
