package delta_test

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A gateway writes the stream of an answer, with its faults.
type gateway struct {
	faults
	t        *rapid.T
	freshIDs int // how many ids it has made up
}

// A stage is the kind of event in which a gateway writes an item.
type stage int

const (
	inAdded stage = iota
	inText
	inDone
	inTerminal
)

var harmlessLines = []string{"ping", `{"type":"vendor.tick"}`, `{"code":"success"}`, `{}`}

// stream returns the data of each event.
func (g *gateway) stream(items []plannedItem) []string {
	events := slices.Concat([]rawjson.Object{{rawjson.Text("type", "response.created")}}, g.allItemEvents(items))
	if g.End != "sentinel" {
		events = append(events, g.terminalEvent(items))
	}
	lines := make([]string, len(events))
	for i, e := range events {
		lines[i] = string(append(e, rawjson.Field("sequence_number", rawjson.Int(i))).Raw())
	}
	if g.Deltas == "damaged" {
		g.damageOneDelta(lines)
	}
	lines = g.withNoise(lines)
	if g.End == "sentinel" {
		lines = append(lines, "[DONE]")
	}
	return lines
}

// damageOneDelta cuts off an event where its text starts, so that it still names its item.
func (g *gateway) damageOneDelta(lines []string) {
	const textStart = `"delta":"`
	var deltas []int
	for i, line := range lines {
		// An empty text is left alone, since its whole form would look erased.
		if strings.Contains(line, textStart) && !strings.Contains(line, textStart+`"`) {
			deltas = append(deltas, i)
		}
	}
	if len(deltas) > 0 {
		i := rapid.SampledFrom(deltas).Draw(g.t, "damaged delta")
		head, _, _ := strings.Cut(lines[i], textStart)
		lines[i] = head + textStart
	}
}

func (g *gateway) withNoise(lines []string) []string {
	var noisy []string
	for i, line := range lines {
		noisy = append(noisy, line)
		if g.EventsTwice {
			noisy = append(noisy, line)
		}
		if g.Strays {
			noisy = append(noisy, harmlessLines[i%len(harmlessLines)])
		}
	}
	return noisy
}

func (g *gateway) terminalEvent(items []plannedItem) rawjson.Object {
	var output []rawjson.Value
	if g.listsOutput() {
		for n, p := range items {
			output = append(output, g.item(p, n, inTerminal))
		}
	}
	name := "response.completed"
	if g.End == "renamed" {
		name = "response.done"
	}
	return rawjson.Object{rawjson.Text("type", name), rawjson.Field("response", wire.Output(output...))}
}

func (g *gateway) allItemEvents(items []plannedItem) []rawjson.Object {
	var events, lateDones []rawjson.Object
	var unfinished []rawjson.Object // the rest of the last item, which goes on among this one's events
	for n, p := range items {
		own := g.itemEvents(p, n)
		for len(unfinished) > 0 {
			if len(own) > 0 && rapid.Bool().Draw(g.t, "the later item goes on") {
				events, own = append(events, own[0]), own[1:]
			} else {
				events, unfinished = append(events, unfinished[0]), unfinished[1:]
			}
		}
		if g.Interleaved && len(own) > 1 && n+1 < len(items) && g.mayOverlap(p, items[n+1]) {
			own, unfinished = own[:1], own[1:]
		}
		events = append(events, own...)
		if g.Done == "late" {
			lateDones = append(lateDones, g.doneEvent(p, n))
		}
	}
	return append(events, lateDones...)
}

// mayOverlap reports whether the order of the words is still known if two items'
// events are mixed. It is not if both hold the answer, or both hold reasoning.
func (g *gateway) mayOverlap(first, second plannedItem) bool {
	if first.isCall() || second.isCall() || first.isHosted() || second.isHosted() {
		return true
	}
	return first.itemType != second.itemType && g.ThinkTags == "none"
}

func (g *gateway) itemEvents(p plannedItem, n int) []rawjson.Object {
	added := g.event("output_item.added", n, rawjson.Field("item", g.item(p, n, inAdded)))
	var events []rawjson.Object
	if g.announcesFirst() {
		events = append(events, added)
	}
	for part := range p.parts {
		events = append(events, g.partEvents(p, n, part)...)
	}
	if g.Added == "late" {
		events = append(events, added)
	}
	switch done := g.doneEvent(p, n); g.Done {
	case "whole", "erased":
		events = append(events, done)
	case "twice":
		events = append(events, done, done)
	}
	return events
}

func (g *gateway) doneEvent(p plannedItem, n int) rawjson.Object {
	return g.event("output_item.done", n, rawjson.Field("item", g.item(p, n, inDone)))
}

// partEvents returns the events of one text of the nth item.
func (g *gateway) partEvents(p plannedItem, n, part int) []rawjson.Object {
	channel := p.textChannel
	if p.isCall() && g.CallChange == "events" {
		channel = otherTypeOfCall(channel)
	}
	var events []rawjson.Object
	add := func(name string, content rawjson.Member) {
		e := g.event(name, n, rawjson.Field("item_id", g.id(n, inText)), content)
		if !p.isCall() && !g.NoPartIndexes {
			e = append(e, rawjson.Field(p.list+"_index", rawjson.Int(part)))
		}
		events = append(events, e)
	}
	whole := strings.Join(p.parts[part], "")
	if !g.NoPartEvents && !p.isCall() {
		add(p.partEvent+".added", rawjson.Field("part", g.part(p, "")))
	}
	for _, fragment := range g.fragments(p, part) {
		add(channel.event+".delta", rawjson.Field("delta", fragment))
	}
	if !g.NoPartEvents {
		add(channel.event+".done", rawjson.Text(channel.field, whole))
	}
	if !g.NoPartEvents && !p.isCall() {
		add(p.partEvent+".done", rawjson.Field("part", g.part(p, whole)))
	}
	return events
}

// fragments returns the deltas that are sent of one text, as JSON strings.
func (g *gateway) fragments(p plannedItem, part int) []rawjson.Value {
	deltas := p.parts[part]
	switch {
	case g.Deltas == "none":
		return nil
	case g.Deltas == "some" && (part == len(p.parts)-1 || !g.NoPartEvents):
		deltas = deltas[:rapid.IntRange(0, len(deltas)).Draw(g.t, "deltas sent")]
	}
	var fragments []rawjson.Value
	for _, delta := range deltas {
		switch {
		case g.SplitCharacters && delta == "😀":
			high, low := utf16.EncodeRune('😀')
			fragments = append(fragments, fmt.Appendf(nil, `"\u%x"`, high), fmt.Appendf(nil, `"\u%x"`, low))
		case g.SplitCharacters && delta == "日本":
			fragments = append(fragments, rawjson.Value(`"`+delta[:4]+`"`), rawjson.Value(`"`+delta[4:]+`"`))
		default:
			fragments = append(fragments, rawjson.Quote(delta))
		}
	}
	return fragments
}

func (g *gateway) event(name string, n int, members ...rawjson.Member) rawjson.Object {
	index := map[string]rawjson.Value{"kept": rawjson.Int(n), "reused": rawjson.Int(0)}[g.Indexes]
	return append(rawjson.Object{rawjson.Text("type", "response."+name), rawjson.Field("output_index", index)}, members...)
}

// item returns the nth item as the gateway writes it at a stage.
func (g *gateway) item(p plannedItem, n int, at stage) rawjson.Value {
	withText := (at != inAdded || g.Added != "empty") && (at != inDone || g.Done != "erased")
	o := rawjson.Object{rawjson.Text("type", p.itemType), rawjson.Field("id", g.id(n, at))}
	switch {
	case p.isCall():
		return g.call(p, n, at, withText).With(o[1]).Raw()
	case p.isHosted() && at == inAdded:
		return append(o, rawjson.Text("status", wire.InProgress)).Raw()
	case p.isHosted():
		return append(o, rawjson.Text("status", wire.Incomplete), rawjson.Field("result", rawjson.Int(n))).Raw()
	}
	var parts []rawjson.Value
	if withText {
		for _, deltas := range p.parts {
			parts = append(parts, g.part(p, strings.Join(deltas, "")))
		}
	}
	return append(o, rawjson.Field(p.list, rawjson.Array(parts...))).Raw()
}

func (g *gateway) call(p plannedItem, n int, at stage, withInput bool) rawjson.Object {
	channel, name, input := p.textChannel, p.name, ""
	if withInput {
		input = p.text()
	}
	if at == inTerminal && g.Output == "respaced" && channel == argumentsOfCall {
		input = strings.Replace(input, `":`, `": `, 1)
	}
	if at != inAdded && name != "" {
		switch g.CallChange {
		case "name":
			name = "functions." + name
		case "type":
			channel = otherTypeOfCall(channel)
		}
	}
	return rawjson.Object{
		rawjson.Text("type", channel.itemType), rawjson.Field("call_id", g.callID(n, at)),
		rawjson.Text("name", name), rawjson.Text(channel.field, input),
	}
}

func otherTypeOfCall(channel textChannel) textChannel {
	if channel == argumentsOfCall {
		return inputOfCall
	}
	return argumentsOfCall
}

func (g *gateway) part(p plannedItem, text string) rawjson.Value {
	partType := p.partType
	if g.ThoughtsTypedAsText && p.textChannel == textOfThought {
		partType = textOfMessage.partType
	}
	return rawjson.Object{rawjson.Text("type", partType), rawjson.Text(p.field, text)}.Raw()
}

func (g *gateway) id(n int, at stage) rawjson.Value {
	switch {
	case g.IDs == "omitted":
		return nil
	case g.IDs == "reused":
		return rawjson.Quote("same")
	case g.IDs == "rotated" || g.IDs == "renewed" && at == inTerminal:
		return g.freshID()
	}
	return rawjson.Quote(fmt.Sprint("id", n))
}

func (g *gateway) callID(n int, at stage) rawjson.Value {
	switch {
	case g.CallIDs == "omitted":
		return nil
	case g.CallIDs == "shared":
		return rawjson.Quote("call")
	case g.CallIDs == "renewed" && at == inTerminal:
		return g.freshID()
	}
	return rawjson.Quote(fmt.Sprint("call", n))
}

func (g *gateway) freshID() rawjson.Value {
	g.freshIDs++
	return rawjson.Quote(fmt.Sprint("fresh", g.freshIDs))
}
