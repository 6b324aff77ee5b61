package wire

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// DecodeObject checks that a client's message is one JSON object, and splits it.
func DecodeObject(body []byte) (rawjson.Object, error) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	var fields rawjson.Object // They mean nothing until the syntax has been checked.
	err := eachMember("", body, func(name []byte, value rawjson.Value) { fields = append(fields, rawjson.Field(string(name), value)) })
	if !isValidAround(body, fields.Get("tools")) {
		if err := checkSyntax(body); err != nil {
			return nil, err
		}
	}
	return fields, err
}

func checkSyntax(body rawjson.Value) error {
	invalid := func(why any) error {
		return Errorf(http.StatusBadRequest, "invalid_json", "The request is not a JSON object: %v.", why)
	}
	if !utf8.Valid(body) {
		return invalid("it is not UTF-8")
	}
	if err := rawjson.Validate(body); err != nil {
		return invalid(err)
	}
	if body.Kind() != '{' {
		return invalid("it is " + kindNames[body.Kind()])
	}
	return nil
}

var wellFormedToolLists ToolsMemo

// isValidAround is a shortcut for a body that is largely its tools, which must be a slice of it. If they have
// been in a valid body before, only the rest needs reading. False means that the body must be checked whole.
func isValidAround(body, tools rawjson.Value) bool {
	if len(tools) <= len(body)/4 || !wellFormedToolLists.Passes(tools, func() bool { return checkSyntax(body) == nil }) {
		return false
	}
	at := body.OffsetOf(tools)
	return checkSyntax(slices.Concat(body[:at], rawjson.Value("[]"), body[at+len(tools):])) == nil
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
