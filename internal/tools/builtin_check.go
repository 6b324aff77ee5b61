package tools

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// A valueKind is what a parameter may hold.
type valueKind struct {
	schema string
	noun   string // for the model, when it has given something else
	holds  func(rawjson.Value) bool
}

var (
	anyText  = valueKind{`{"type":"string"}`, "a string", isText}
	filePath = valueKind{`{"type":"string"}`, "a string that is not empty", func(v rawjson.Value) bool { return v.Str() != "" }}
	textList = valueKind{`{"type":"array","items":{"type":"string"}}`, "an array of one or more strings", isTextList}
	textMap  = valueKind{`{"type":"object","additionalProperties":{"type":"string"}}`, "an object of strings", isTextMap}

	wholeNumber = valueKind{`{"type":"integer"}`, "a whole number that is not negative", func(v rawjson.Value) bool {
		_, err := strconv.ParseUint(string(v), 10, 63)
		return err == nil
	}}
	fileOperation = valueKind{
		`{"type":"string","enum":["create_file","update_file","delete_file"]}`, "create_file, update_file or delete_file",
		func(v rawjson.Value) bool {
			return slices.Contains([]string{"create_file", "update_file", "delete_file"}, v.Str())
		},
	}
)

func isText(v rawjson.Value) bool { return v.Kind() == '"' }

func isTextList(v rawjson.Value) bool {
	elements := slices.Collect(v.Elements())
	return len(elements) > 0 && !slices.ContainsFunc(elements, func(e rawjson.Value) bool { return !isText(e) })
}

func isTextMap(v rawjson.Value) bool {
	for _, member := range v.Members() {
		if !isText(member) {
			return false
		}
	}
	return v.Kind() == '{'
}

// readArguments returns the arguments that the client can run, or says in words for
// the model what is wrong with them. Nothing is guessed or passed over: a command
// that ran without its unknown "cwd" would not be the one that the model asked for.
func (b *builtin) readArguments(text []byte) (rawjson.Object, error) {
	if !rawjson.IsObject(text) {
		return nil, errors.New("the arguments are not a JSON object")
	}
	var arguments rawjson.Object
	for name, value := range rawjson.Value(WholeNumbers(text)).Members() {
		i := slices.IndexFunc(b.parameters, func(p parameter) bool { return p.name == string(name) })
		switch {
		case value.Null():
		case i < 0:
			return nil, fmt.Errorf("there is no parameter %.64q", name)
		case arguments.Get(string(name)) != nil:
			return nil, fmt.Errorf("%q is given twice", name)
		case !b.parameters[i].kind.holds(value):
			return nil, fmt.Errorf("%q must be %s", name, b.parameters[i].kind.noun)
		default:
			arguments = append(arguments, rawjson.Field(string(name), value))
		}
	}
	for _, p := range b.parameters {
		if p.required && arguments.Get(p.name) == nil {
			return nil, fmt.Errorf("%q is missing", p.name)
		}
	}
	if b.check != nil {
		return b.check(arguments)
	}
	return arguments, nil
}

// patchHeader matches the lines of Codex's patches that name a file. The Agents SDK stops
// reading a diff at such a line, and reports success for the part that it has applied.
var patchHeader = regexp.MustCompile(`(?m)^\*\*\* (Begin Patch|(Add|Update|Delete) File:|Move to:)`)

// checkOperation checks the diff of an apply_patch call against what is done with the file.
func checkOperation(arguments rawjson.Object) (rawjson.Object, error) {
	diff := arguments.Get("diff")
	if arguments.Get("type").Str() == "delete_file" {
		return arguments.Without("diff"), nil
	}
	if diff == nil {
		return nil, errors.New(`"diff" is missing`)
	}
	if header := patchHeader.FindString(diff.Str()); header != "" {
		return nil, fmt.Errorf(`"diff" must hold only the changes to one file, with no %q line`, strings.TrimSuffix(header, ":"))
	}
	return arguments, nil
}
