package wire

import (
	"fmt"

	"github.com/statefuld/statefuld/internal/rawjson"
)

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
