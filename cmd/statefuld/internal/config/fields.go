package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// IsReserved reports whether a request could not be made or read without this
// field, so that no setting may pass or drop it.
func IsReserved(field string) bool {
	return slices.Contains([]string{"", "model", "input", "messages", "stream"}, field)
}

// CanSet reports whether a setting may add this field to requests.
func CanSet(field string) bool { return !IsReserved(field) && field != "store" }

// fieldNames takes a list of a request's fields.
func fieldNames(into *[]string) func(any) error {
	return func(value any) error {
		if err := list(into)(value); err != nil {
			return err
		}
		if i := slices.IndexFunc(*into, IsReserved); i >= 0 {
			return fmt.Errorf("cannot name %q, which every request needs", (*into)[i])
		}
		return nil
	}
}

// fieldValues takes a table of a request's fields, as a JSON object.
func fieldValues(into *[]byte) func(any) error {
	return func(value any) error {
		fields, ok := value.(map[string]any)
		if !ok {
			return wrongType("a table, such as { max_tokens = 32000 }", value)
		}
		for name := range fields {
			if !CanSet(name) {
				return fmt.Errorf("cannot set %q, which statefuld sets itself", name)
			}
		}
		object, err := json.Marshal(fields)
		if err != nil {
			return errors.New("has a value that JSON cannot carry, such as inf or nan")
		}
		*into = object
		return nil
	}
}
