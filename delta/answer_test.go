package delta_test

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// A textChannel is one kind of text, with the names that the API has for it.
type textChannel struct {
	event    string // its events are response.EVENT.delta and response.EVENT.done
	itemType string
	field    string // holds the whole text

	// Empty for a call, which has no parts.
	list, partType, partEvent string
}

var (
	textOfMessage    = textChannel{"output_text", wire.Message, "text", "content", "output_text", "content_part"}
	refusalOfMessage = textChannel{"refusal", wire.Message, "refusal", "content", "refusal", "content_part"}
	textOfThought    = textChannel{"reasoning_text", wire.Reasoning, "text", "content", "reasoning_text", "content_part"}
	summaryOfThought = textChannel{"reasoning_summary_text", wire.Reasoning, "text", "summary", "summary_text", "reasoning_summary_part"}
	argumentsOfCall  = textChannel{event: "function_call_arguments", itemType: wire.FunctionCall, field: "arguments"}
	inputOfCall      = textChannel{event: "custom_tool_call_input", itemType: wire.CustomCall, field: "input"}
)

// A plannedItem is one item as the model wrote it, before a gateway streams it.
type plannedItem struct {
	textChannel
	name  string     // of the tool that it calls
	parts [][]string // each text, as its deltas
}

func (p plannedItem) text() string { return strings.Join(slices.Concat(p.parts...), "") }

func (p plannedItem) isCall() bool {
	return p.itemType == wire.FunctionCall || p.itemType == wire.CustomCall
}

// isHosted reports whether it is the result of a tool that the upstream ran by itself.
func (p plannedItem) isHosted() bool { return p.event == "" }

// An answer is the items that a gateway is to send, and what the client should get of them.
type answer struct {
	items  []plannedItem
	want   testkit.Content
	hosted int // how many of the items are hosted tools' results

	// mendsArguments is set if a call's final arguments may differ from its deltas.
	mendsArguments bool
}

var (
	anyWord = rapid.SampledFrom([]string{"a", "a", "ll", "the ", " ", "\n", "日本", "😀", `"`, `\`, "{}", "<b>", "x y"})

	// anyProse adds words that speak of think tags. They must stay where they are.
	anyProse = rapid.OneOf(anyWord, anyWord, rapid.SampledFrom([]string{"a <think> tag", "`</think>`", "<think>so</think>"}))

	anyThinkTag = rapid.SampledFrom([]string{"think", "think", "thinking", "thought", "reasoning"})
)

// An author draws an answer, item by item.
type author struct {
	answer
	faults
	t *rapid.T
}

func drawAnswer(t *rapid.T, f faults) answer {
	a := &author{faults: f, t: t}
	kinds := []func(){a.addMessage, a.addMessage, a.addRefusal, a.addThought, a.addSummary, a.addFunctionCall, a.addFunctionCall, a.addCustomCall}
	for range rapid.IntRange(1, 5).Draw(t, "items") {
		if a.HostedResults && a.flip("a hosted result") {
			a.addHostedResult()
		}
		kinds[rapid.IntRange(0, len(kinds)-1).Draw(t, "kind")]()
	}
	slices.Sort(a.want.Calls)
	return a.answer
}

func (a *author) flip(label string) bool { return rapid.Bool().Draw(a.t, label) }

// drawDeltas starts a text with its item's number, as no two items of an answer say the same.
func (a *author) drawDeltas(part int, words *rapid.Generator[string]) []string {
	return append([]string{fmt.Sprintf("%d.%d:", len(a.items), part)}, rapid.SliceOfN(words, 0, 4).Draw(a.t, "deltas")...)
}

func (a *author) drawText(channel textChannel, words *rapid.Generator[string]) plannedItem {
	p := plannedItem{textChannel: channel}
	for part := range rapid.IntRange(1, 3).Draw(a.t, "parts") {
		p.parts = append(p.parts, a.drawDeltas(part, words))
	}
	return p
}

// addText adds an item that the client should get as it is.
func (a *author) addText(p plannedItem) {
	a.items = append(a.items, p)
	if p.itemType == wire.Message {
		a.want.Text += p.text()
	} else {
		a.want.Reasoning += p.text()
	}
}

func (a *author) addRefusal() { a.addText(a.drawText(refusalOfMessage, anyWord)) }
func (a *author) addThought() { a.addText(a.drawText(textOfThought, anyWord)) }
func (a *author) addSummary() { a.addText(a.drawText(summaryOfThought, anyWord)) }

func (a *author) addMessage() {
	tagged := a.drawTaggedThought()
	p := a.drawText(textOfMessage, anyProse)
	a.want.Text += p.text()
	p.parts[0] = append(tagged, p.parts[0]...)
	a.items = append(a.items, p)
}

// drawTaggedThought returns the deltas with which a server that has no reasoning
// parser starts a message. Where it also sends the thought as an item, that is added.
func (a *author) drawTaggedThought() []string {
	if a.ThinkTags == "none" {
		return nil
	}
	// The thought ends in a full stop, since white space next to a tag may be trimmed.
	thought := append(a.drawDeltas(9, anyWord), ".")
	opening, closing := a.drawTag("<"), a.drawTag("</")
	if a.ThinkTags == "paired" {
		a.want.Reasoning += strings.Join(thought, "")
	} else {
		a.addText(plannedItem{textChannel: textOfThought, parts: [][]string{thought}})
	}
	if a.ThinkTags == "closing" {
		return closing
	}
	return slices.Concat(opening, thought, closing)
}

// drawTag returns a tag in any spelling, as one delta or two.
func (a *author) drawTag(start string) []string {
	tag := start + anyThinkTag.Draw(a.t, "tag") + ">"
	if a.flip("the tag is split") {
		at := rapid.IntRange(1, len(tag)-1).Draw(a.t, "split at")
		return []string{tag[:at], tag[at:]}
	}
	return []string{tag}
}

func (a *author) addCustomCall() {
	p := plannedItem{inputOfCall, "patch", [][]string{a.drawDeltas(0, anyWord)}}
	a.addCall(p, p.text())
}

// addFunctionCall draws from few names and arguments, because two calls may well be the same.
func (a *author) addFunctionCall() {
	value := string(rawjson.Quote(anyWord.Draw(a.t, "value")))
	deltas := rapid.SampledFrom([][]string{{`{"a":`, value, "}"}, {`{"a":` + value + "}"}, {"{}"}}).Draw(a.t, "arguments")
	objects := []string{strings.Join(deltas, "")}
	switch {
	case a.Arguments == "doubled":
		deltas = slices.Concat(deltas, deltas)
	case a.Arguments == "prefixed":
		deltas = append([]string{"{}"}, deltas...)
	case a.Arguments == "joined" && objects[0] != "{}":
		second := fmt.Sprintf(`{"b":%d}`, len(a.items))
		deltas, objects = append(slices.Clone(deltas), second), append(objects, second)
	}
	a.mendsArguments = a.Arguments != "clean"
	name := rapid.SampledFrom([]string{"f", "g"}).Draw(a.t, "name")
	a.addCall(plannedItem{argumentsOfCall, name, [][]string{deltas}}, objects...)
}

// addCall adds an item that should run once for each of the inputs.
func (a *author) addCall(p plannedItem, inputs ...string) {
	a.addFiller()
	a.items = append(a.items, p)
	a.addFiller()
	for _, input := range inputs {
		a.want.Calls = append(a.want.Calls, p.name+" "+input)
	}
}

// addFiller adds what some servers put around a call, and the client should never see.
func (a *author) addFiller() {
	if a.BlankMessages && a.flip("a blank message") {
		deltas := rapid.SampledFrom([][]string{{"\n\n"}, {" ", "\n"}, {""}}).Draw(a.t, "blanks")
		a.items = append(a.items, plannedItem{textChannel: textOfMessage, parts: [][]string{deltas}})
	}
	if a.NamelessCalls && a.flip("a nameless call") {
		a.items = append(a.items, plannedItem{textChannel: argumentsOfCall})
	}
}

func (a *author) addHostedResult() {
	itemType := rapid.SampledFrom([]string{"web_search_call", "program_output"}).Draw(a.t, "hosted type")
	a.items = append(a.items, plannedItem{textChannel: textChannel{itemType: itemType}})
	a.hosted++
}
