package lower

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
)

// A Dialect spells a lowered request in one API. What is lowered, and in what
// order, is the same for all of them.
type Dialect interface {
	// Media spells a content part that is an image, a file or a sound. An error
	// goes on from the words "the item", and says why it cannot be sent.
	Media(part rawjson.Value) (rawjson.Value, error)

	// Head spells all of the request but its context. An error is for the client,
	// and names the setting that cannot be sent.
	Head(*Settings) (Head, error)

	// Spell adds messages to the list of the context. The result is cached, so it
	// must depend on nothing but the messages and the adaptations.
	Spell(list *rawjson.Body, messages []Message, rewriter *adapt.Rewriter)
}

// Settings is a lowered request without its context. Absent values are nil.
type Settings struct {
	// Fields are under their names in the Responses API. The objects among
	// them have only the members that are to be sent.
	Fields rawjson.Object
	// Logprobs says that include asks for them.
	Logprobs bool
	// System is the instructions and the leading system messages, as one JSON
	// string, because some chat templates take only one.
	System rawjson.Value

	// Strict servers refuse an empty list of tools, and options for tools without
	// a list. So where there are no Tools, a dialect sends none of these.
	Tools         []Function
	ToolChoice    rawjson.Value // "auto", "none" or "required"
	ChosenTool    rawjson.Value // the name of the one tool that must be called
	ParallelCalls rawjson.Value
	Search        rawjson.Value // the tool web_search, if the provider is to run it; it counts as one of the Tools
	offer         *offer

	// Listed is the model's entry in the upstream's list.
	Listed rawjson.Value
	// TurnStart is how the model began a turn that it is still in, because the
	// context ends in the output of a call. It is empty for a turn that began with a call.
	TurnStart *Text

	Adapt    adapt.Set
	Rewriter *adapt.Rewriter
	// Drop is told of a setting that the dialect has to leave out.
	Drop func(name string)

	encoding *encoding
}

// Demands are the rules of an API that is stricter than most about its context.
type Demands struct {
	VisibleText     bool // text is more than white space
	PlainCallIDs    bool // a call id has only letters, digits, "_" and "-"
	UserAtEnds      bool // the first and the last message are the user's
	ObjectArguments bool // arguments are spelled as an object, which takes a copy of them
	CacheMarkers    bool // nothing is cached without a marker, so [Message.EndsRequest] is set
}

// Head is the part of a body that comes before the context.
type Head struct {
	Fields     rawjson.Object
	ListName   string        // the field that holds the context
	FirstEntry rawjson.Value // an entry of that list to put before the context, if any
}

// Function is a tool as the upstream is offered it.
type Function struct {
	Name, Description, Parameters, Strict rawjson.Value
}

// Members returns the function under the names that both of OpenAI's APIs use.
func (f Function) Members() rawjson.Object {
	return rawjson.Object{
		rawjson.Field("name", f.Name), rawjson.Field("description", f.Description),
		rawjson.Field("parameters", f.Parameters), rawjson.Field("strict", f.Strict),
	}
}

// Author is who a message is from.
type Author uint8

// The authors.
const (
	User Author = iota
	Model
	Tool
)

// Message is one entry of a context that is in order. A message of the model's
// is a whole step, and the output of each of its calls follows it directly.
type Message struct {
	Author Author

	Parts  Parts         // of the user's message, or of a tool's output
	CallID rawjson.Value // the call that a tool's output answers

	Texts []*Text // the reasoning and the text of the model's step, in order
	Calls []Call

	// EndsRequest is set on the last message of this request, and on that of the
	// request before it. Neither is in the part of the list that is cached.
	EndsRequest bool
}

// Answers reports whether a step has more than reasoning.
func (m Message) Answers() bool { return len(m.Calls) > 0 || m.HasText() }

// HasText reports whether a step has any text that is not reasoning.
func (m Message) HasText() bool {
	return slices.ContainsFunc(m.Texts, func(s *Text) bool { return !s.IsReasoning && s.Parts.HasText() })
}

// HasReasoning reports whether a step has the text of any reasoning.
func (m Message) HasReasoning() bool {
	return slices.ContainsFunc(m.Texts, func(s *Text) bool { return s.IsReasoning && s.Parts.HasText() })
}

// NoReasoning is what reasoning_on_steps sends for a step in which the model did
// not reason. It is not empty, because DeepSeek's Responses API refuses that.
const NoReasoning = " "

// Text is one item of reasoning or text.
type Text struct {
	IsReasoning bool
	Parts       Parts
	UpstreamID  rawjson.Value

	// Reasoning may have one of these two in its encrypted_content.
	Seal      *seal.Data
	Encrypted rawjson.Value
}

// Call is a call of a tool, as a call of a function.
type Call struct {
	ID, Name    rawjson.Value
	Arguments   rawjson.Value // a JSON string that holds a JSON object
	UpstreamID  rawjson.Value // of the item
	ClientID    string        // the call id that the client knows it by
	TextsBefore int           // how many of the step's Texts came before it
}
