package delta

import (
	"bytes"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// A writtenCall is a call that a model has written as text.
type writtenCall struct {
	name      string
	arguments rawjson.Value
	untyped   bool // the dialect has only strings, so the schema must tell the types
}

// dialects are the ways in which models write their calls. Each reads one block of markup,
// which must start with "<".
var dialects = []func(*cursor) []writtenCall{
	dsml("｜DSML｜"), dsml("｜｜DSML｜｜"), dsml("|DSML|"), // DeepSeek, whose bars are not always kept as they were
	hermes,
	qwenXML,
	llama,
	glm,
	invokes("minimax:tool_call"), invokes("function_calls"), // MiniMax, and Claude
	tokens{"<|tool_calls_section_begin|>", "<|tool_call_begin|>", "<|tool_call_argument_begin|>", "<|tool_call_end|>", "<|tool_calls_section_end|>"}.read, // Kimi
	tokens{"<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>", "<｜tool▁sep｜>", "<｜tool▁call▁end｜>", "<｜tool▁calls▁end｜>"}.read,                                 // DeepSeek V3.1
	harmonyCall, // gpt-oss
}

// maxRepeats bounds the calls in a block and the parameters in a call, since an
// unfinished block is read again from its start.
const maxRepeats = 128

// readBlock reads the markup at the start of a text, in the dialect that fits it best.
func readBlock(text []byte, atEnd bool) (calls []writtenCall, best cursor) {
	for _, read := range dialects {
		c := newCursor(text, atEnd)
		if found := read(&c); c.reading > best.reading || c.reading == best.reading && c.at > best.at {
			calls, best = found, c
		}
	}
	return calls, best
}

// dsml reads <｜DSML｜tool_calls>, with an invoke element for each call and a parameter element for each argument.
func dsml(mark string) func(*cursor) []writtenCall {
	open, end := "<"+mark, "</"+mark
	invoke, parameter, parameterEnd := open+"invoke", open+"parameter", end+"parameter>"
	readCall := func(c *cursor) writtenCall {
		name := c.nameAttribute()
		c.want(">")
		var arguments rawjson.Object
		for c.take(parameter) {
			key := c.nameAttribute()
			isJSON := !c.take(`string="true"`) && c.take(`string="false"`)
			c.want(">")
			value := c.until(parameterEnd)
			if !isJSON || !rawjson.Valid(value) {
				value = rawjson.Quote(value)
			}
			arguments = append(arguments, rawjson.Field(key, bytes.TrimSpace(value)))
			c.require(len(arguments) <= maxRepeats)
		}
		c.want(end, "invoke>")
		return writtenCall{name: name, arguments: arguments.Raw()}
	}
	return func(c *cursor) (calls []writtenCall) {
		if c.take(invoke) { // A server may have taken the outer element, and left the rest.
			return append(calls, readCall(c))
		}
		c.want(open)
		outer := c.name()
		c.require(outer == "tool_calls" || outer == "function_calls")
		c.want(">")
		for c.take(invoke) {
			calls = append(calls, readCall(c))
			c.require(len(calls) <= maxRepeats)
		}
		c.require(len(calls) > 0)
		c.want(end, outer, ">")
		return calls
	}
}

func (c *cursor) nameAttribute() string {
	c.want(`name="`)
	name := c.name()
	c.want(`"`)
	return name
}

const toolCallOpen, toolCallEnd = "<tool_call>", "</tool_call>"

// hermes reads <tool_call>{"name": "f", "arguments": {}}</tool_call>.
func hermes(c *cursor) []writtenCall {
	c.want(toolCallOpen)
	call := c.object(toolCallEnd)
	if c.want(toolCallEnd); !c.ok() {
		return nil
	}
	name, arguments := call.Get("name").Str(), call.Get("arguments").Or(call.Get("parameters"))
	if arguments.Null() && len(call.Object().Without("arguments", "parameters")) == 1 {
		arguments = rawjson.Value("{}")
	}
	arguments = textOf(arguments)
	c.require(name != "" && rawjson.IsObject(arguments))
	return []writtenCall{{name: name, arguments: arguments}}
}

// qwenXML reads <tool_call><function=f><parameter=key>value</parameter></function></tool_call>.
// Qwen often leaves out the first tag.
func qwenXML(c *cursor) []writtenCall {
	isWrapped := c.take(toolCallOpen)
	c.want("<function=")
	name := c.name()
	c.want(">")
	var arguments rawjson.Object
	for c.take("<parameter=") {
		key := c.name()
		c.want(">")
		arguments = append(arguments, rawjson.Field(key, rawjson.Quote(withoutOuterBreaks(c.until("</parameter>")))))
		c.require(len(arguments) <= maxRepeats)
	}
	c.want("</function>")
	c.require(c.take(toolCallEnd) || !isWrapped)
	if !c.ok() {
		return nil
	}
	return []writtenCall{{name: name, arguments: arguments.Raw(), untyped: true}}
}

// llama reads <function=f>{}</function>.
func llama(c *cursor) []writtenCall {
	const end = "</function>"
	c.want("<function=")
	name := c.name()
	c.want(">")
	arguments := c.object(end)
	if c.want(end); !c.ok() {
		return nil
	}
	return []writtenCall{{name: name, arguments: arguments}}
}

// glm reads <tool_call>f<arg_key>key</arg_key><arg_value>value</arg_value></tool_call>.
func glm(c *cursor) []writtenCall {
	c.want(toolCallOpen)
	name := c.name()
	var arguments rawjson.Object
	for c.take("<arg_key>") {
		key := c.name()
		c.want("</arg_key>", "<arg_value>")
		arguments = append(arguments, rawjson.Field(key, rawjson.Quote(c.until("</arg_value>"))))
		c.require(len(arguments) <= maxRepeats)
	}
	if c.want(toolCallEnd); !c.ok() {
		return nil
	}
	return []writtenCall{{name: name, arguments: arguments.Raw(), untyped: true}}
}

// invokes reads an outer element that has <invoke name="f"><parameter name="key">value</parameter></invoke> for each call.
func invokes(outer string) func(*cursor) []writtenCall {
	open, end := "<"+outer+">", "</"+outer+">"
	return func(c *cursor) (calls []writtenCall) {
		for c.want(open); c.take("<invoke"); c.want("</invoke>") {
			name := c.nameAttribute()
			var arguments rawjson.Object
			for c.want(">"); c.take("<parameter"); c.require(len(arguments) <= maxRepeats) {
				key := c.nameAttribute()
				c.want(">")
				arguments = append(arguments, rawjson.Field(key, rawjson.Quote(withoutOuterBreaks(c.until("</parameter>")))))
			}
			calls = append(calls, writtenCall{name: name, arguments: arguments.Raw(), untyped: true})
			c.require(len(calls) <= maxRepeats)
		}
		c.require(len(calls) > 0)
		c.want(end)
		return calls
	}
}

// tokens are the special ones that a model puts around its calls, and between each name and its JSON.
type tokens struct{ open, call, arguments, callEnd, end string }

func (t tokens) read(c *cursor) (calls []writtenCall) {
	for c.want(t.open); c.take(t.call); c.want(t.callEnd) {
		name, _, _ := strings.Cut(c.name(), ":") // Kimi numbers its calls, as in functions.f:0.
		c.want(t.arguments)
		calls = append(calls, writtenCall{name: name, arguments: c.object(t.callEnd)})
		c.require(len(calls) <= maxRepeats)
	}
	c.require(len(calls) > 0)
	c.want(t.end)
	return calls
}

// withoutOuterBreaks takes off the line breaks that set a value apart from its tags. Other white space is the value's.
func withoutOuterBreaks(value []byte) []byte {
	lineBreak := []byte("\n")
	if bytes.HasPrefix(value, []byte("\r\n")) {
		lineBreak = []byte("\r\n")
	}
	return bytes.TrimSuffix(bytes.TrimPrefix(value, lineBreak), lineBreak)
}

// harmonyCall reads <|channel|>commentary to=functions.f <|constrain|>json<|message|>{}<|call|>.
// The last token stops the model, so many servers leave it out.
func harmonyCall(c *cursor) []writtenCall {
	const stop = "<|call|>"
	c.take(harmonyEnd)
	_, recipient := c.harmonyHeader()
	c.require(recipient != "")
	arguments := c.object(stop)
	if c.take(stop); !c.ok() {
		return nil
	}
	return []writtenCall{{name: recipient, arguments: arguments}}
}
