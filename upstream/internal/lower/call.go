package lower

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

func readCall(p *piece, itemType string, item rawjson.Value) {
	c := tools.ReadCall(itemType, item)
	p.tool = c.Tool
	if c.Fault != "" {
		p.fault = Parts{{Text: rawjson.Quote(c.Fault).Escaped()}}
	}
	arguments := c.Arguments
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

func (l *Lowerer) readOutput(p *piece, itemType string, item rawjson.Value) error {
	switch itemType {
	case wire.FunctionCallOutput, wire.CustomCallOutput, wire.LocalShellOutput:
		return l.readContent(p, item.Get("output"))
	case wire.ToolSearchOutput:
		p.tools = readTools(item.Get("tools"), p.drop)
		p.addText(rawjson.Quote(tools.DescribeFound(p.tools)))
	default:
		text := tools.DescribeOutput(itemType, item)
		p.addText(rawjson.Quote(text))
		p.copied += len(text)
	}
	return nil
}
