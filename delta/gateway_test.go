package delta_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A plan is one item of a generated response.
type plan struct {
	kind, channel, name string
	parts               [][]string // each text, as its deltas
}

func (p plan) text() string { return strings.Join(slices.Concat(p.parts...), "") }

func (p plan) isCall() bool { return p.name != "" }

var words = rapid.SampledFrom([]string{"a", "a", "ll", "the ", " ", "\n", "日本", "😀", `"`, `\`, "{}", "<b>", "x y"})

func drawPlan(t *rapid.T, n int) plan {
	// A text starts with its item's number, as no two items of an answer say the same.
	deltas := func(part int) []string {
		return append([]string{fmt.Sprintf("%d.%d:", n, part)}, rapid.SliceOfN(words, 0, 4).Draw(t, "deltas")...)
	}
	switch channel := rapid.SampledFrom([]string{
		"output_text", "output_text", "refusal", "reasoning_text", "reasoning_summary_text",
		"function_call_arguments", "function_call_arguments", "custom_tool_call_input",
	}).Draw(t, "channel"); channel {
	case "function_call_arguments": // two calls may well be the same
		value := string(rawjson.Quote(words.Draw(t, "value")))
		parts := rapid.SampledFrom([][]string{{`{"a":`, value, "}"}, {`{"a":` + value + "}"}, {"{}"}}).Draw(t, "arguments")
		return plan{wire.FunctionCall, channel, rapid.SampledFrom([]string{"f", "g"}).Draw(t, "name"), [][]string{parts}}
	case "custom_tool_call_input":
		return plan{wire.CustomCall, channel, "patch", [][]string{deltas(0)}}
	default:
		p := plan{kind: wire.Message, channel: channel}
		if strings.HasPrefix(channel, "reasoning") {
			p.kind = wire.Reasoning
		}
		for part := range rapid.IntRange(1, 3).Draw(t, "parts") {
			p.parts = append(p.parts, deltas(part))
		}
		return p
	}
}

// faults is the habits of one gateway.
type faults struct {
	IDs     string // kept, omitted, rotated, reused, or renewed in the terminal event
	Indexes string // kept, omitted or reused
	CallIDs string // kept, omitted or shared
	Added   string // empty, prefilled, late or omitted
	Deltas  string // all, some (they stop early) or none
	Done    string // whole, erased, twice, late (all at the end) or omitted
	Output  string // of the terminal event: whole or empty
	End     string // completed, renamed or sentinel

	NoPartEvents, NoPartIndexes, Interleaved, Doubled, Strays, SplitCharacters bool
}

func drawFaults(t *rapid.T) faults {
	pick := func(label, options string) string { return rapid.SampledFrom(strings.Fields(options)).Draw(t, label) }
	flip := func(label string) bool { return rapid.Bool().Draw(t, label) }
	f := faults{
		IDs: pick("ids", "kept omitted rotated reused renewed"), Indexes: pick("indexes", "kept omitted reused"),
		CallIDs: pick("call ids", "kept omitted shared"), Added: pick("added", "empty prefilled late omitted"),
		Deltas: pick("deltas", "all some none"), Done: pick("done", "whole erased twice late omitted"),
		Output: pick("output", "whole empty"), End: pick("end", "completed renamed sentinel"),
		NoPartEvents: flip("no part events"), NoPartIndexes: flip("no part indexes"), Interleaved: flip("interleaved"),
		Doubled: flip("doubled"), Strays: flip("strays"), SplitCharacters: flip("split characters"),
	}
	return f.lossless()
}

// lossless takes back the faults that would leave no way to know the answer.
func (f faults) lossless() faults {
	// Items must be told apart: by an id or an index, or else by coming strictly
	// one after another, each with its added and its done.
	if f.IDs != "kept" && f.IDs != "renewed" && f.Indexes != "kept" {
		f.Interleaved, f.CallIDs = false, "kept"
		f.Added = strings.NewReplacer("late", "empty", "omitted", "empty").Replace(f.Added)
		f.Done = strings.NewReplacer("late", "whole", "omitted", "whole").Replace(f.Done)
	}
	// One that has the wrong value must be shown up by an added event. A reused
	// index under a new id looks just like a new id under the right index.
	if f.IDs == "reused" || f.IDs == "rotated" || f.Indexes == "reused" {
		f.Added = strings.NewReplacer("late", "empty", "omitted", "empty").Replace(f.Added)
	}
	// Ids alone count only once two events have shown that they do not rotate.
	if f.Indexes != "kept" && (f.Added == "late" || f.Added == "omitted") {
		f.NoPartEvents = false
	}
	if f.End == "sentinel" { // only its done says that a custom call is whole
		f.Output, f.Done = "empty", strings.ReplaceAll(f.Done, "omitted", "whole")
	}
	// Some event must have the whole of each text, and a call's name.
	if f.Done == "erased" && f.Deltas != "all" && f.NoPartEvents && f.Added != "prefilled" && f.Output != "whole" {
		f.Deltas = "all"
	}
	if f.Done == "omitted" && f.Output != "whole" && (f.Added == "omitted" || f.Deltas != "all") {
		f.Done = "whole"
	}
	// A gap in a text can be filled only before what follows it is sent.
	if f.Deltas == "some" && (f.Interleaved || f.Done != "whole" && f.Done != "twice") {
		f.Deltas = "all"
	}
	return f
}

// A gateway writes the stream of a response, with its faults.
type gateway struct {
	faults
	t       *rapid.T
	rotated int
}

func (g *gateway) id(n int, terminal bool) rawjson.Value {
	switch {
	case g.IDs == "omitted":
		return nil
	case g.IDs == "reused":
		return rawjson.Quote("same")
	case g.IDs == "rotated" || g.IDs == "renewed" && terminal:
		g.rotated++
		return rawjson.Quote(fmt.Sprint("random", g.rotated))
	}
	return rawjson.Quote(fmt.Sprint("id", n))
}

func (g *gateway) event(name string, n int, members ...rawjson.Member) rawjson.Object {
	index := map[string]rawjson.Value{"kept": rawjson.Int(n), "reused": rawjson.Int(0)}[g.Indexes]
	return append(rawjson.Object{rawjson.Text("type", "response."+name), rawjson.Field("output_index", index)}, members...)
}

func (p plan) spelling() (list, partType, field string) {
	return map[bool]string{true: "summary", false: "content"}[p.channel == "reasoning_summary_text"],
		strings.TrimPrefix(strings.Replace(p.channel, "reasoning_summary", "summary", 1), "function_call_"),
		cmp.Or(map[string]string{"refusal": "refusal", "function_call_arguments": "arguments", "custom_tool_call_input": "input"}[p.channel], "text")
}

func (g *gateway) item(p plan, n int, filled, terminal bool) rawjson.Value {
	list, partType, field := p.spelling()
	o := rawjson.Object{rawjson.Text("type", p.kind), rawjson.Field("id", g.id(n, terminal))}
	if p.isCall() {
		callID := map[string]rawjson.Value{"kept": rawjson.Quote(fmt.Sprint("call", n)), "shared": rawjson.Quote("call")}[g.CallIDs]
		return append(o, rawjson.Field("call_id", callID), rawjson.Text("name", p.name), rawjson.Text(field, map[bool]string{true: p.text()}[filled])).Raw()
	}
	var parts []rawjson.Value
	for _, deltas := range p.parts {
		if filled {
			parts = append(parts, rawjson.Object{rawjson.Text("type", partType), rawjson.Text(field, strings.Join(deltas, ""))}.Raw())
		}
	}
	return append(o, rawjson.Field(list, rawjson.Array(parts...))).Raw()
}

func (g *gateway) texts(p plan, n int) (events []rawjson.Object) {
	list, partType, field := p.spelling()
	partEvent := map[string]string{"summary": "reasoning_summary_part", "content": "content_part"}[list]
	for i, deltas := range p.parts {
		add := func(name string, m rawjson.Member) {
			e := g.event(name, n, rawjson.Field("item_id", g.id(n, false)), m)
			if !p.isCall() && !g.NoPartIndexes {
				e = append(e, rawjson.Field(list+"_index", rawjson.Int(i)))
			}
			events = append(events, e)
		}
		part := func(text string) rawjson.Member {
			return rawjson.Field("part", rawjson.Object{rawjson.Text("type", partType), rawjson.Text(field, text)}.Raw())
		}
		whole := strings.Join(deltas, "")
		if !g.NoPartEvents && !p.isCall() {
			add(partEvent+".added", part(""))
		}
		if g.Deltas == "some" && (i == len(p.parts)-1 || !g.NoPartEvents) {
			deltas = deltas[:rapid.IntRange(0, len(deltas)).Draw(g.t, "deltas sent")]
		}
		for _, d := range deltas {
			for _, fragment := range g.fragments(d) {
				add(p.channel+".delta", rawjson.Field("delta", fragment))
			}
		}
		if !g.NoPartEvents {
			add(p.channel+".done", rawjson.Text(field, whole))
		}
		if !g.NoPartEvents && !p.isCall() {
			add(partEvent+".done", part(whole))
		}
	}
	return events
}

func (g *gateway) fragments(delta string) []rawjson.Value {
	switch {
	case g.Deltas == "none":
		return nil
	case g.SplitCharacters && delta == "😀":
		high, low := utf16.EncodeRune('😀')
		return []rawjson.Value{fmt.Appendf(nil, `"\u%x"`, high), fmt.Appendf(nil, `"\u%x"`, low)}
	case g.SplitCharacters && delta == "日本":
		return []rawjson.Value{rawjson.Value(`"` + delta[:4] + `"`), rawjson.Value(`"` + delta[4:] + `"`)}
	}
	return []rawjson.Value{rawjson.Quote(delta)}
}

// itemEvents returns an item's events, and those that wait for the end of the stream.
func (g *gateway) itemEvents(p plan, n int) (events, late []rawjson.Object) {
	added := g.event("output_item.added", n, rawjson.Field("item", g.item(p, n, g.Added != "empty", false)))
	events = g.texts(p, n)
	switch g.Added {
	case "empty", "prefilled":
		events = slices.Insert(events, 0, added)
	case "late":
		events = append(events, added)
	}
	done := g.event("output_item.done", n, rawjson.Field("item", g.item(p, n, g.Done != "erased", false)))
	switch g.Done {
	case "whole", "erased":
		events = append(events, done)
	case "twice":
		events = append(events, done, done)
	case "late":
		late = append(late, done)
	}
	return events, late
}

func (g *gateway) stream(plans []plan) []string {
	events, late := []rawjson.Object{{rawjson.Text("type", "response.created")}}, []rawjson.Object(nil)
	var output []rawjson.Value
	var held []rawjson.Object // the end of the last call, which may go on among this item's events
	for n, p := range plans {
		own, atEnd := g.itemEvents(p, n)
		for len(held) > 0 {
			from := &held
			if len(own) > 0 && rapid.Bool().Draw(g.t, "the later item goes on") {
				from = &own
			}
			events, *from = append(events, (*from)[0]), (*from)[1:]
		}
		if g.Interleaved && len(own) > 1 && n+1 < len(plans) && (p.isCall() || p.kind != plans[n+1].kind) {
			own, held = own[:1], own[1:]
		}
		events, late = append(events, own...), append(late, atEnd...)
		if g.Output == "whole" {
			output = append(output, g.item(p, n, true, true))
		}
	}
	name := map[string]string{"completed": "response.completed", "renamed": "response.done"}[g.End]
	events = append(slices.Concat(events, late), rawjson.Object{rawjson.Text("type", name), rawjson.Field("response", wire.Output(output...))})

	var lines []string
	for i, e := range events {
		line := string(append(e, rawjson.Field("sequence_number", rawjson.Int(i))).Raw())
		if lines = append(lines, line); g.Doubled {
			lines = append(lines, line)
		}
		if g.Strays {
			lines = append(lines, "ping", `{"type":"vendor.tick"}`)
		}
	}
	if g.End == "sentinel" {
		lines = append(lines, "[DONE]")
	}
	return lines
}
