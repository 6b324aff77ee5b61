package wire

import (
	"cmp"
	"fmt"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Each tool and each content part costs memory however short it is, so their
// numbers are bounded, far above what any client sends.
const (
	// MaxTools bounds one list of tools, with those in its namespaces.
	MaxTools = 1 << 14
	// MaxFoundTools bounds the tools in all the items of a request or a context.
	MaxFoundTools = 1 << 16
	// MaxParts bounds one list of content parts.
	MaxParts = 1 << 14
	// MaxRequestParts bounds the parts in all the items of a request.
	MaxRequestParts = 2 * MaxItems
)

// countTools counts a list's tools, with those in its namespaces. It refuses a list
// that is past the limit, and a tool whose fields are too many or are repeated.
func countTools(param string, list rawjson.Value) (int, error) {
	count, path := 0, param+"[]."
	add := func(tool rawjson.Value) error {
		count++
		if count > MaxTools {
			return BadParam(param, "has more than the limit of %d tools.", MaxTools)
		}
		return checkNames(path, tool)
	}
	for tool := range list.Elements() {
		if err := add(tool); err != nil {
			return 0, err
		}
		for inner := range tool.Get("tools").Elements() {
			if err := add(inner); err != nil {
				return 0, err
			}
		}
	}
	return count, nil
}

// countUpTo counts an array's elements, and stops at one more than limit.
func countUpTo(limit int, array rawjson.Value) int {
	count := 0
	for range array.Elements() {
		count++
		if count > limit {
			break
		}
	}
	return count
}

var goodToolLists ToolsMemo

func checkTools(name string, tools rawjson.Value) (err error) {
	goodToolLists.Passes(tools, func() bool {
		_, err = countTools(name, tools)
		err = cmp.Or(is("[")(name, tools), err, checkShapes(name, tools))
		return err == nil
	})
	return err
}

// checkShapes refuses a tool that no upstream could offer. The model would answer without it, and nobody would know.
func checkShapes(param string, tools rawjson.Value) error {
	index := 0
	for tool := range tools.Elements() {
		path := func() string { return fmt.Sprintf("%s[%d]", param, index) }
		switch toolType := tool.Get("type").Str(); {
		case toolType == "":
			return BadParam(path(), "must be an object with a type.")
		case toolType == "namespace":
			if err := checkShapes(path()+".tools", tool.Get("tools")); err != nil {
				return err
			}
		case toolType != "function" && toolType != "custom":
		case tool.Get("name").Str() == "" && tool.Get(toolType).Kind() == '{':
			return BadParam(path(), "has the shape of a Chat Completions tool. In the Responses API, its name and the rest stand beside its type, and not under %q.", toolType)
		case tool.Get("name").Str() == "":
			return Missing(path() + ".name")
		}
		index++
	}
	return nil
}

func checkToolChoice(name string, choice rawjson.Value) error {
	if _, err := countTools(name+".tools", choice.Get("tools")); err != nil {
		return err
	}
	return is(`"{`)(name, choice)
}

// A tally counts the tools and the content parts in the items of a request.
type tally struct{ tools, parts int }

func (t *tally) add(path string, item rawjson.Value) error {
	for name, value := range item.Members() {
		if value.Kind() != '[' {
			continue
		}
		switch string(name) {
		case "tools":
			count, err := countTools(path+".tools", value)
			if err == nil && offersTools(item) {
				err = checkShapes(path+".tools", value)
			}
			if err != nil {
				return err
			}
			t.tools += count
		case "content", "output", "summary":
			count := countUpTo(MaxParts, value)
			if count > MaxParts {
				return BadParam(path+"."+string(name), "has more than the limit of %d parts.", MaxParts)
			}
			t.parts += count
		}
	}
	switch {
	case t.tools > MaxFoundTools:
		return BadParam(path, "is past the limit of %d tools in the items of one request.", MaxFoundTools)
	case t.parts > MaxRequestParts:
		return BadParam(path, "is past the limit of %d content parts in one request.", MaxRequestParts)
	}
	return nil
}

// offersTools tells an item that gives the model tools from one that lists an MCP server's, which have no type.
func offersTools(item rawjson.Value) bool {
	itemType := item.Get("type").Str()
	return itemType == AdditionalTools || itemType == ToolSearchOutput
}
