package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// This file has the checks of the items and fields that an endpoint takes.

var sum = userSays("What is 17 times 23? Reply with the number alone.")

// reasoning gets a reasoning item, and sends it back.
func (d *doctor) reasoning(ctx context.Context) Finding {
	sealed := rawjson.Field("include", rawjson.Value(`["reasoning.encrypted_content"]`))
	a := d.ask(ctx, request{input: items(sum), fields: rawjson.Object{effort("low"), sealed}})
	if a.failure == nil {
		d.fields = d.fields.With(sealed) // With store:false, OpenAI takes reasoning back only if it is encrypted.
	}
	switch {
	case a.find(wire.Reasoning) != nil:
	case d.firstReasoned != nil:
		a = d.firstReasoned
	case a.failure != nil:
		return a.failureFinding().about("a request for reasoning")
	default:
		return unsure("the model gave no reasoning item; it may not be one that reasons")
	}
	back := d.ask(ctx, request{input: slices.Concat(items(sum), a.output, items(userSays("Reply with OK.")))})
	d.refusesReasoning = back.refused()
	if back.failure != nil {
		return back.failureFinding().about("it gives reasoning items; sent back")
	}
	return yes("it gives reasoning items, and takes them back")
}

// history returns an answer's items for the next request. It leaves out the
// reasoning if the endpoint is known to refuse it.
func (d *doctor) history(a *answer) []rawjson.Value {
	if d.refusesReasoning {
		return slices.DeleteFunc(slices.Clone(a.output), isA(wire.Reasoning))
	}
	return a.output
}

var (
	weatherQuestion = userSays("Call get_weather for San Francisco. Once you have its result, reply with OK alone.")
	weatherTool     = rawjson.Object{rawjson.Field("tools", rawjson.Array(function("get_weather", "Gives the weather at a place. "+padding)))}
)

func function(name, description string) rawjson.Value {
	return fmt.Appendf(nil, `{"type":"function","name":%q,"description":%q,"strict":false,`+
		`"parameters":{"type":"object","properties":{"location":{"type":"string"}},"required":["location"]}}`, name, description)
}

// tools fills the rows of tool calls. chained says that the endpoint keeps the
// history; if not, it is replayed.
func (d *doctor) tools(ctx context.Context, chained bool) {
	called := d.ask(ctx, request{input: items(weatherQuestion), fields: weatherTool, store: chained})
	if called.find(wire.FunctionCall) == nil {
		f := d.noCall(called)
		d.report.set(callsRow, f)
		d.report.set(resultRow, found(f.Verdict, "there was no tool call to answer"))
		return
	}
	word := newWord()
	results := resultsOf(called, "Fog. "+secret(word))
	history := slices.Concat(items(weatherQuestion), d.history(called), results)
	told := d.ask(ctx, request{input: history, fields: weatherTool})
	if told.failure != nil {
		d.report.set(callsRow, told.failureFinding().about("it gives a function_call; its output"))
	} else {
		d.report.set(callsRow, yes("the model called the tool, and its output was accepted"))
	}

	route, next := "in a replay", request{input: history, fields: weatherTool}
	if chained {
		told = d.ask(ctx, request{input: results, fields: weatherTool, store: true, parent: called.id})
		route, next = "by previous_response_id", request{fields: weatherTool, parent: told.id}
	} else {
		next.input = append(next.input, d.history(told)...)
	}
	d.report.set(resultRow, d.resultReaches(ctx, next, told, word, called.inputTokens).about(route))
}

func (d *doctor) noCall(a *answer) Finding {
	switch {
	case a.failure != nil:
		return a.failureFinding()
	case a.inputTokens > 0 && d.baseline > 0 && !a.grewFrom(d.baseline):
		return no("tools are ignored in silence: no call, and %d input tokens, against %d without them", a.inputTokens, d.baseline)
	}
	return unsure("the tool was accepted, but the model did not call it")
}

// resultsOf answers every call of an answer with the same text.
func resultsOf(a *answer, text string) (results []rawjson.Value) {
	for _, item := range a.output {
		if h := wire.HeaderOf(item); h.Type == wire.FunctionCall {
			results = append(results, weatherResult(h.CallID, text))
		}
	}
	return results
}

// resultReaches asks for a tool result's word one turn after the model was told it.
func (d *doctor) resultReaches(ctx context.Context, next request, told *answer, word string, without int) Finding {
	if told.failure != nil {
		return told.failureFinding()
	}
	next.input = slices.Concat(next.input, resultsOf(told, "Fog."), items(question)) // The model may have called the tool again.
	a := d.ask(ctx, next)
	switch shrank := a.inputTokens > 0 && a.inputTokens < told.inputTokens; {
	case a.says(word) && told.says(word) && (shrank || !a.grewFrom(without)):
		return unsure("the model said the word, but may have it from its own last answer")
	case !a.says(word) && shrank && d.report.verdict(replayRow) == Yes: // Dropped reasoning also lowers the count, so this needs a model that said the word in a replay.
		return no("lost in silence: no word, and input tokens fell from %d to %d", told.inputTokens, a.inputTokens)
	}
	return d.recalled(a, word, without)
}

func (d *doctor) unknownField(ctx context.Context) Finding {
	return d.accepts(ctx, request{input: items(question), fields: rawjson.Object{rawjson.Text(unknownField, "1")}}).about("an unknown field")
}

func (d *doctor) accepts(ctx context.Context, r request) Finding {
	if a := d.ask(ctx, r); a.failure != nil {
		return a.failureFinding()
	}
	return yes("accepted")
}

// codexFields are those that Codex sends to any model.
var codexFields = rawjson.Value(`{"client_metadata":{"x-codex-installation-id":"doctor"},"prompt_cache_key":"doctor",` +
	`"parallel_tool_calls":false,"tool_choice":"auto","tools":[{"type":"web_search","external_web_access":false}]}`).Object()

// dialect hides a word in each of the forms that Codex uses and few servers read.
func (d *doctor) dialect(ctx context.Context) Finding {
	parts := []Finding{d.accepts(ctx, request{input: items(userSays("Reply with OK. Do not search.")), fields: codexFields}).about("Codex's fields")}
	for _, form := range []struct {
		name, field, format string
		wrap                func(text string) rawjson.Value
	}{
		{"developer messages", "input", `{"type":"message","role":"developer","content":[{"type":"input_text","text":%s}]}`, rawjson.Quote[string]},
		{"custom tools", "tools", `{"type":"custom","name":"notes","description":%s}`, rawjson.Quote[string]},
		{"namespaces", "tools", `{"type":"namespace","name":"office","description":"Office tools.","tools":[%s]}`, noteTool},
		{"additional_tools", "input", `{"type":"additional_tools","role":"developer","tools":[%s]}`, noteTool},
	} {
		word := newWord()
		hidden, r := rawjson.Value(fmt.Appendf(nil, form.format, form.wrap(secret(word)))), request{input: items(question)}
		if form.field == "input" {
			r.input = items(hidden, question)
		} else {
			r.fields = rawjson.Object{rawjson.Field(form.field, rawjson.Array(hidden))}
		}
		parts = append(parts, d.recalled(d.ask(ctx, r), word, d.baseline).about(form.name))
	}
	return all(parts...)
}

func noteTool(description string) rawjson.Value { return function("notes", description) }
