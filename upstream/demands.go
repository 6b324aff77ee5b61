package upstream

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// demands are what the client asks of an answer, and an adaptation has kept the provider from enforcing.
type demands struct {
	compiler tools.Compiler
	format   *tools.Validator // for the answer's text; may be nil
	strict   map[tools.Key]*tools.Validator

	offer      *tools.Offer // may be nil
	needsCall  bool
	neededTool string // "" if any will do
}

var anyObject = rawjson.Value(`{"type":"object"}`)

// demands returns those on the next call, or nil if there are none. An error is for the client.
func (m *modelAttempts) demands() (*demands, error) {
	adapted := m.encoded.Adapted
	isLoose, asksForCall := adapted.Has(adapt.LooseSchemas), adapted.Has(adapt.AskForCall)
	checksFormat := isLoose || adapted.Has(adapt.JSONObject)
	if !checksFormat && !asksForCall || m.plan.Needs.Summary {
		return nil, nil
	}
	d, fields := &demands{offer: m.offer()}, lower.WithUpdates(m.fields(), m.encoded.Updates)
	if asksForCall {
		d.readChoice(fields.Get("tool_choice"))
	}
	if checksFormat {
		if err := d.readFormat(fields.GetPath("text.format")); err != nil {
			return nil, err
		}
	}
	if isLoose {
		if err := d.readTools(fields.Get("tools"), m.context); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *demands) readChoice(choice rawjson.Value) {
	switch choice.Get("type").Str() {
	case "", "allowed_tools":
		d.needsCall = choice.Get("mode").Or(choice).Str() == "required"
	case "function", "custom", "namespace":
		d.needsCall, d.neededTool = true, choice.Get("name").Str()
	default:
		d.needsCall = true
	}
}

func (d *demands) readFormat(format rawjson.Value) (err error) {
	if kind := format.Get("type").Str(); kind != "json_schema" && kind != "json_object" {
		return nil
	}
	if d.format, err = d.compiler.Compile(format.Get("schema").Or(anyObject)); err != nil {
		return wire.BadParam("text.format.schema", "is not enforced by this upstream, and statefuld cannot check it: %v.", err)
	}
	return nil
}

// readTools reads the tools as the client wrote them, with those that the context has added.
func (d *demands) readTools(declared rawjson.Value, context []wire.Item) (err error) {
	d.strict = map[tools.Key]*tools.Validator{}
	for _, t := range tools.SetOf(append([]rawjson.Value{declared}, tools.ListsIn(context)...)...).Strict() {
		if d.strict[t.Key], err = d.compiler.Compile(t.Parameters.Or(anyObject)); err != nil {
			return wire.BadParam("tools", "has the strict function %.100q, whose schema this upstream does not enforce and statefuld cannot check: %v.", t.Key.Name, err)
		}
	}
	return nil
}

func (d *demands) withholding() delta.Withholding {
	switch {
	case d == nil:
	case d.format != nil || d.needsCall:
		return delta.WithholdCallsAndMessages
	case len(d.strict) > 0:
		return delta.WithholdCalls
	}
	return delta.WithholdNothing
}

// A verdict is what becomes of the withheld part of an answer. The zero value releases it as it is.
type verdict struct {
	misfit     *Misfit
	dropsCalls bool
	text       []byte // if set, it replaces that of the messages
}

func (d *demands) judge(answer delta.Withheld, outcome wire.Outcome) verdict {
	if d == nil {
		return verdict{}
	}
	d.compiler.Restart()
	badCall := d.checkCalls(answer.Calls)
	switch {
	case outcome.Status != wire.Completed || answer.HasRefusal: // The client can see that this is not what it asked for.
		return verdict{dropsCalls: badCall != nil}
	case badCall != nil:
		return verdict{misfit: badCall}
	case d.needsCall && !d.hasNeededCall(answer):
		reason := "A tool call was required, and none came."
		if d.neededTool != "" {
			reason = fmt.Sprintf("A call of the tool %.100q was required, and none came.", d.neededTool)
		}
		return verdict{misfit: &Misfit{Param: "tool_choice", Reason: reason, Wrote: bytes.Join(answer.Messages, nil)}}
	case d.format != nil && len(answer.Calls) > 0 && !slices.ContainsFunc(answer.Calls, d.isForClient):
		return verdict{text: []byte{}} // The JSON will follow in this same response, whose text must be nothing else.
	case d.format == nil || len(answer.Calls) > 0 || outcome.EndTurn != nil && !*outcome.EndTurn: // The final answer is still to come.
		return verdict{}
	}
	return d.judgeText(answer.Messages)
}

func (d *demands) isForClient(call rawjson.Value) bool { return !d.offer.Takes(call.Get("name").Str()) }

func (d *demands) checkCalls(calls []rawjson.Value) *Misfit {
	for _, call := range calls {
		key := tools.Key{CallType: call.Get("type").Str(), Namespace: call.Get("namespace").Str(), Name: call.Get("name").Str()}
		if schema := d.strict[key]; schema != nil {
			arguments := call.Get("arguments").Text()
			if err := schema.Validate(arguments); err != nil {
				return &Misfit{Param: "tools", Reason: fmt.Sprintf("The input for the tool %.100q does not fit its schema: %v.", key.Name, err), Wrote: arguments}
			}
		}
	}
	return nil
}

func (d *demands) hasNeededCall(answer delta.Withheld) bool {
	return d.neededTool == "" && answer.HasHostedCall || slices.ContainsFunc(answer.Calls, func(call rawjson.Value) bool {
		return d.neededTool == "" || d.neededTool == call.Get("name").Str() || d.neededTool == call.Get("namespace").Str()
	})
}

// judgeText takes the messages together, as reasoning may have split one text. If that fails, it
// takes the last alone, as the others may be a preamble. Either way the client gets only the JSON.
func (d *demands) judgeText(messages [][]byte) verdict {
	text := withoutFence(bytes.Join(messages, nil))
	err := d.format.Validate(text)
	if err != nil && len(messages) > 1 {
		text = withoutFence(messages[len(messages)-1])
		err = d.format.Validate(text)
	}
	if err != nil {
		return verdict{misfit: &Misfit{Param: "text.format", Reason: fmt.Sprintf("The answer must be JSON that fits the schema, and nothing else: %v.", err), Wrote: text}}
	}
	return verdict{text: text}
}

var codeFence = regexp.MustCompile("(?is)^\\s*```+[ \t]*(?:json)?\\s*(.*?)\\s*```+\\s*$")

// withoutFence returns what is inside a text that is one code fence, and any other text as it is.
func withoutFence(text []byte) []byte {
	if inside := codeFence.FindSubmatch(text); inside != nil {
		return inside[1]
	}
	return text
}
