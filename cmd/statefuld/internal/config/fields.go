package config

import (
	"encoding/json"
	"slices"

	"github.com/statefuld/statefuld/upstream"
)

// IsReserved reports whether a request could not be made or read without this
// field, so that no setting may pass or drop it.
func IsReserved(field string) bool {
	return slices.Contains([]string{"", "model", "input", "messages", "stream"}, field)
}

// CanSet reports whether a setting may add this field to requests.
func CanSet(field string) bool { return !IsReserved(field) && field != "store" }

func checkFieldNames(at place, o upstream.Options) error {
	for key, fields := range map[string][]string{"pass_fields": o.PassFields, "drop_fields": o.DropFields} {
		if i := slices.IndexFunc(fields, IsReserved); i >= 0 {
			return at.in(key).errorf("cannot name %q, which every request needs", fields[i])
		}
	}
	for _, field := range o.DropFields {
		if slices.Contains(o.PassFields, field) {
			return at.in("drop_fields").errorf("pass_fields names %q too", field)
		}
	}
	return nil
}

// fieldsAsJSON returns a table of a request's fields as a JSON object, or nil if there is no table.
func fieldsAsJSON(at place, fields map[string]any) ([]byte, error) {
	if fields == nil {
		return nil, nil
	}
	for name := range fields {
		if !CanSet(name) {
			return nil, at.errorf("cannot set %q, which statefuld sets itself", name)
		}
	}
	object, err := json.Marshal(fields)
	if err != nil {
		return nil, at.errorf("has a value that JSON cannot carry, such as inf or nan")
	}
	return object, nil
}
