// Package wire holds the objects of the Responses API: requests, responses,
// items, usage, errors and ids.
package wire

import (
	"bytes"
	"net/http"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const (
	// MaxItems bounds the items of a request and of a context, each of which
	// costs memory however short it is.
	MaxItems = 1 << 18
	// MaxMembers bounds the members of an object that we take apart.
	MaxMembers = 1024
)

// Request is a request to create a response, from either transport.
type Request struct {
	Parent       string // previous_response_id
	Conversation string
	Input        []rawjson.Value // no item refers to the rest of a large request
	Store        bool
	Stream       bool
	Background   bool
	Generate     bool

	// Fields are all the others, model included: those that the upstream is to act on.
	Fields rawjson.Object
}

// DecodeRequest reads and checks a POST body or a response.create frame.
func DecodeRequest(body []byte) (*Request, error) {
	fields, err := DecodeObject(body)
	if err != nil {
		return nil, err
	}
	return newRequest(fields, len(body))
}

// DecodeCountRequest reads and checks a request for a count of input tokens. That
// is a request which generates nothing and stores nothing, so it needs no input.
func DecodeCountRequest(body []byte) (*Request, error) {
	fields, err := DecodeObject(body)
	if err != nil {
		return nil, err
	}
	no := rawjson.Value("false")
	fields = fields.Without("stream", "background").With(rawjson.Field("store", no), rawjson.Field("generate", no))
	return newRequest(fields, len(body))
}

func newRequest(fields rawjson.Object, bodySize int) (_ *Request, err error) {
	if err := checkParams(fields); err != nil {
		return nil, err
	}
	conversation := fields.Get("conversation")
	r := &Request{
		Parent:       fields.Get("previous_response_id").Str(),
		Conversation: conversation.Get("id").Or(conversation).Str(),
		Store:        fields.Get("store").Kind() != 'f',
		Stream:       fields.Get("stream").Kind() == 't',
		Background:   fields.Get("background").Kind() == 't',
		Generate:     fields.Get("generate").Kind() != 'f' && fields.GetPath("prompt_cache_options.prewarm").Kind() != 't',
		Fields: fields.Without("type", "stream_id", "previous_response_id", "conversation",
			"input", "store", "stream", "background", "generate"),
	}
	if err := r.checkCombination(fields); err != nil {
		return nil, err
	}
	input := fields.Get("input")
	if input.Kind() == '"' {
		r.Input = []rawjson.Value{UserMessage(input)}
		return r, nil
	}
	r.Input, err = splitItems("input", input)
	// An item may outlive the turn and the other items, and must not keep their bytes alive.
	for i, item := range r.Input {
		if len(item) < bodySize-bodySize/16 {
			r.Input[i] = bytes.Clone(item)
		}
	}
	return r, err
}

func (r *Request) checkCombination(fields rawjson.Object) error {
	hasContext := r.Parent != "" || r.Conversation != "" || !fields.Get("input").Null() || !fields.Get("prompt").Null()
	switch {
	case fields.Get("model").Blank():
		return Missing("model")
	case r.Conversation == "" && !fields.Get("conversation").Null():
		return BadParam("conversation", "must be an id, or an object with one.")
	case r.Parent != "" && r.Conversation != "":
		return Errorf(http.StatusBadRequest, "mutually_exclusive_parameters",
			"Give 'previous_response_id' or 'conversation', not both.").On("conversation")
	case r.Generate && !hasContext:
		return Missing("input")
	case r.Background && !r.Store:
		return BadParam("background", "needs 'store' to be true.")
	}
	return nil
}

// AsksForSummary reports whether a request's fields ask for a summary of the reasoning,
// by the field's present name or its older one.
func AsksForSummary(fields rawjson.Object) bool {
	reasoning := fields.Get("reasoning")
	style := reasoning.Get("summary").Or(reasoning.Get("generate_summary")).Str()
	return style != "" && style != "none"
}
