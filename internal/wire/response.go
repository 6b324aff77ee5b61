package wire

import (
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// The statuses of a response.
const (
	Queued     = "queued"
	InProgress = "in_progress"
	Completed  = "completed"
	Incomplete = "incomplete"
	Failed     = "failed"
	Cancelled  = "cancelled"
)

// A response object is four objects merged, because each is made at another
// time and kept in another way: its Identity, its Settings, its Outcome and its
// output.

// Identity is the part of a response object that is its own from the start.
type Identity struct {
	ID                 string           `json:"id"`
	Object             string           `json:"object"`
	CreatedAt          int64            `json:"created_at"`
	PreviousResponseID *string          `json:"previous_response_id"`
	Conversation       *ConversationRef `json:"conversation,omitzero"`
	Store              bool             `json:"store"`
	Background         bool             `json:"background"`
	Metadata           rawjson.Value    `json:"metadata"`
}

// ConversationRef names the conversation that a response belongs to.
type ConversationRef struct {
	ID string `json:"id"`
}

// Outcome is the part of a response object that says how it stands.
type Outcome struct {
	Status            string             `json:"status"`
	CompletedAt       *int64             `json:"completed_at"`
	IncompleteDetails *IncompleteDetails `json:"incomplete_details"`
	Error             *Failure           `json:"error"`
	Usage             *Usage             `json:"usage"`

	// EndTurn is false if the model has more to say, and wants to be asked again.
	// It is nil if the upstream does not tell.
	EndTurn *bool `json:"end_turn,omitzero"`
}

// Interrupted is the reason of a response that is incomplete because its client asked for that.
const Interrupted = "interrupted"

// TooManyCalls is the reason of a response whose model went on calling tools past its limit.
const TooManyCalls = "max_messages"

// OwnCallLimit is among a response's adaptations if statefuld's own limit on calls has kept one from running.
const OwnCallLimit = "call_limit"

// IncompleteReason is empty unless the response is incomplete.
func (o Outcome) IncompleteReason() string {
	if o.IncompleteDetails == nil {
		return ""
	}
	return o.IncompleteDetails.Reason
}

// IncompleteDetails says why a response stopped early.
type IncompleteDetails struct {
	Reason string `json:"reason"`
}

// Failure says why a response failed.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Output returns the part of a response object that holds its items.
func Output[T ~[]byte](items ...T) rawjson.Value {
	return rawjson.Object{rawjson.Field("output", rawjson.Array(items...))}.Raw()
}

// Identity returns the identity of the response to r, with what is presumed of its
// serving. Join it to an outcome by [WithOutcome].
func (r *Request) Identity(id string, created time.Time) rawjson.Value {
	identity := Identity{
		ID: id, Object: "response", CreatedAt: created.Unix(), Store: r.Store, Background: r.Background,
		Metadata: r.Fields.Get("metadata").Or(rawjson.Value("{}")),
	}
	if r.Parent != "" {
		identity.PreviousResponseID = &r.Parent
	}
	if r.Conversation != "" {
		identity.Conversation = &ConversationRef{r.Conversation}
	}
	return rawjson.AppendMerged(nil, rawjson.Marshal(identity), presumeServed(r.Fields))
}

var settingDefaults = rawjson.Value(`{"model":null,"instructions":null,"tools":[],"tool_choice":"auto",` +
	`"truncation":"disabled","parallel_tool_calls":true,"text":{"format":{"type":"text"}},"top_p":1,` +
	`"presence_penalty":0,"frequency_penalty":0,"top_logprobs":0,"temperature":1,` +
	`"reasoning":{"effort":null,"summary":null},"max_output_tokens":null,"max_tool_calls":null,` +
	`"safety_identifier":null,"prompt_cache_key":null}`).Object()

// optionalSettings are echoed only if the request has them.
var optionalSettings = []string{"prompt", "user"}

var functionDefaults = rawjson.Value(`{"description":null,"parameters":null,"strict":null}`).Object()

// Settings returns the part of a response object that echoes the request's fields.
func Settings(fields rawjson.Object) rawjson.Value {
	settings := make(rawjson.Object, len(settingDefaults))
	for i, standard := range settingDefaults {
		value := fields.Get(standard.Name).Or(standard.Value)
		switch standard.Name {
		case "tools":
			value, _ = rewriteEach(value, echoTool)
		case "tool_choice":
			value = WithoutCredentials(value)
		case "text", "reasoning":
			value = withDefaults(value, standard.Value.Object())
		}
		settings[i] = rawjson.Field(standard.Name, value)
	}
	for _, name := range optionalSettings {
		settings = append(settings, rawjson.Field(name, fields.Get(name).Or(nil)))
	}
	return settings.Raw().OneLine()
}

func echoTool(tool rawjson.Value) rawjson.Value {
	if tool.Get("type").Str() == "function" {
		return withDefaults(tool, functionDefaults)
	}
	return publicTool(tool)
}

func withDefaults(object rawjson.Value, defaults rawjson.Object) rawjson.Value {
	missing := slices.Clone(defaults)
	for name := range object.Members() {
		missing = slices.DeleteFunc(missing, func(m rawjson.Member) bool { return m.Name == string(name) })
	}
	if len(missing) == 0 {
		return object
	}
	return rawjson.AppendMerged(nil, object, missing.Raw())
}

// IsTerminal reports whether an event is the last that its request gets.
func IsTerminal(event rawjson.Value) bool {
	switch event.Get("type").Str() {
	case "response.completed", "response.incomplete", "response.failed", "error":
		return true
	}
	return false
}
