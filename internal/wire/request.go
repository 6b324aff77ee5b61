// Package wire holds the objects of the Responses API: requests, responses,
// items, usage, errors and ids.
package wire

import (
	"bytes"
	"fmt"
	"net/http"
	"unicode/utf8"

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

// Missing returns the error for a required parameter that is absent.
func Missing(param string) *Error {
	return Errorf(http.StatusBadRequest, "missing_required_parameter", "Missing required parameter: '%s'.", param).On(param)
}

// DecodeObject checks that a client's message is one JSON object, and splits it.
func DecodeObject(body []byte) (rawjson.Object, error) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	invalid := func(why any) error {
		return Errorf(http.StatusBadRequest, "invalid_json", "The request is not a JSON object: %v.", why)
	}
	if !utf8.Valid(body) {
		return nil, invalid("it is not UTF-8")
	}
	if err := rawjson.Validate(body); err != nil {
		return nil, invalid(err)
	}
	if rawjson.Value(body).Kind() != '{' {
		return nil, invalid("it is " + kindNames[rawjson.Value(body).Kind()])
	}
	var fields rawjson.Object
	err := eachMember("", body, func(name []byte, value rawjson.Value) { fields = append(fields, rawjson.Field(string(name), value)) })
	return fields, err
}

// eachMember visits an object's members. It refuses an object that we and the upstream might read differently.
func eachMember(path string, object rawjson.Value, visit func(name []byte, value rawjson.Value)) error {
	names := make([][]byte, 0, 16)
	for name, value := range object.Members() {
		if len(names) == MaxMembers {
			return BadParam(fmt.Sprintf("%s%.64s", path, name), "is past the limit of %d fields in one object.", MaxMembers)
		}
		for _, earlier := range names {
			if bytes.Equal(earlier, name) {
				return BadParam(fmt.Sprintf("%s%.64s", path, name), "is given twice.")
			}
		}
		names = append(names, name)
		visit(name, value)
	}
	return nil
}

func checkNames(path string, object rawjson.Value) error {
	return eachMember(path, object, func([]byte, rawjson.Value) {})
}

// DecodeItems checks and splits an array of items that are to be stored. It leaves
// out the credentials of any tools in them.
func DecodeItems(param string, array rawjson.Value) ([]rawjson.Value, error) {
	items, err := splitItems(param, array)
	for i, item := range items {
		items[i] = WithoutCredentials(item)
	}
	return items, err
}

// splitItems checks and splits the array of items in a parameter.
func splitItems(param string, array rawjson.Value) ([]rawjson.Value, error) {
	if !array.Null() && array.Kind() != '[' {
		return nil, BadParam(param, "must be an array of items.")
	}
	var items []rawjson.Value
	var counts tally
	for item := range array.Elements() {
		if len(items) == MaxItems {
			return nil, BadParam(param, "has more than the limit of %d items.", MaxItems)
		}
		path := fmt.Sprintf("%s[%d]", param, len(items))
		if err := checkItem(path, item); err != nil {
			return nil, err
		}
		if err := counts.add(path, item); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func checkItem(path string, item rawjson.Value) error {
	if item.Kind() != '{' {
		return BadParam(path, "must be an object.")
	}
	if err := checkNames(path+".", item); err != nil {
		return err
	}
	switch h := HeaderOf(item); h.Type {
	case "":
		return Missing(path + ".type")
	case Message:
		if h.Role == "" {
			return Missing(path + ".role")
		}
		if content := item.Get("content"); !content.Null() && content.Kind() != '"' && content.Kind() != '[' {
			return BadParam(path+".content", "must be a string or an array.")
		}
	case ItemReference:
		if h.ID == "" {
			return Missing(path + ".id")
		}
	case FunctionCall, CustomCall:
		if h.CallID == "" {
			return Missing(path + ".call_id")
		}
	}
	return nil
}

// Efforts are the reasoning efforts that clients send, from least to most.
var Efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"}
