package wire

import (
	"bytes"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/statefuld/statefuld/internal/rawjson"
)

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
