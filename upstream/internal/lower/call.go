package lower

import (
	"cmp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// bookkeeping names the fields of an item of an unknown type that the model need not read.
var bookkeeping = []string{"type", "id", "call_id", "status", "name", "namespace", "internal_chat_message_metadata_passthrough"}

func readCall(p *piece, itemType string, item rawjson.Value) {
	p.tool = toolKey{itemType, item.Get("namespace").Str(), cmp.Or(item.Get("name").Str(), itemType)}
	arguments := item.Get("arguments")
	switch itemType {
	case wire.FunctionCall:
	case wire.ToolSearchCall:
		p.tool = searchKey
	case wire.CustomCall:
		arguments = rawjson.Object{rawjson.Field(inputParameter, item.Get("input").Or(rawjson.Value(`""`)))}.Raw()
	default:
		arguments = readOtherCall(p, itemType, item)
	}
	if arguments.Kind() == '"' && rawjson.IsObject(arguments.Text()) {
		p.arguments = arguments
		return
	}
	// Arguments that are no object would fail every later request. Wrapped in
	// one, they still show the model its mistake.
	if arguments.Kind() != '{' && !arguments.Blank() {
		arguments = rawjson.Object{rawjson.Field("invalid_arguments", arguments)}.Raw()
	} else if arguments.Kind() != '{' {
		arguments = rawjson.Value("{}")
	}
	p.arguments = rawjson.Quote(arguments)
	p.copied += len(p.arguments)
}

// readOtherCall returns the arguments of a call to a builtin, or of an unknown type.
func readOtherCall(p *piece, itemType string, item rawjson.Value) rawjson.Value {
	b := builtinCalledBy(itemType)
	if b == nil {
		return item.Object().Without(bookkeeping...).Raw()
	}
	arguments, fault := b.lower(item)
	p.tool = b.key()
	if fault != nil {
		p.fault = describeFault(fault)
	}
	return arguments
}

func (l *Lowerer) readOutput(p *piece, itemType string, item rawjson.Value) error {
	switch itemType {
	case wire.FunctionCallOutput, wire.CustomCallOutput, wire.LocalShellOutput:
		return l.readContent(p, item.Get("output"))
	case wire.ShellOutput:
		if results := item.Get("output"); results.First().Get("outcome") != nil {
			p.addDescription(describeCommands(results))
		} else {
			p.addJSON(results) // It is not in the API's form, so the model reads it as it is.
		}
	case wire.ApplyPatchOutput:
		p.addDescription(describePatch(item))
	case wire.ToolSearchOutput:
		p.tools = flattenTools(item.Get("tools"), p.drop)
		p.addText(rawjson.Quote(describeFound(p.tools)))
	default:
		p.addJSON(item.Object().Without(bookkeeping...).Raw())
	}
	return nil
}

// addDescription adds a text that was written for the model from an item.
func (p *piece) addDescription(text string) {
	p.addText(rawjson.Quote(text))
	p.copied += len(text)
}
