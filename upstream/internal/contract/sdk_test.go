package contract

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3/responses"

	"github.com/statefuld/statefuld/internal/testkit"
)

// fieldsOf returns the fields of a struct of the SDK's, by their names in JSON.
func fieldsOf(structType reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range structType.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}

func TestEveryFieldOfTheSDKHasARow(t *testing.T) {
	var names []string
	for name, fieldType := range fieldsOf(reflect.TypeFor[responses.ResponseNewParams]()) {
		switch {
		case slices.Contains(groups, name):
			for member := range fieldsOf(fieldType) {
				names = append(names, name+"."+member)
			}
		case name != "include":
			names = append(names, name)
		}
	}
	for _, tool := range []reflect.Type{reflect.TypeFor[responses.FunctionToolParam](), reflect.TypeFor[responses.CustomToolParam]()} {
		for member := range fieldsOf(tool) {
			if !slices.Contains([]string{"type", "name", "description", "parameters", "strict", "format"}, member) {
				names = append(names, ToolMember+member)
			}
		}
	}
	wantRows(t, "", names, 40)
}

// The values of an enum are not known to reflection, so these are read from the SDK's source.
func TestEveryTypeOfTheSDKHasARow(t *testing.T) {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", reflect.TypeFor[responses.Response]().PkgPath()).Output()
	testkit.Must(t, err)
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(strings.TrimSpace(string(dir)), "response.go"), nil, parser.ParseComments|parser.SkipObjectResolution)
	testkit.Must(t, err)
	for variant := range reflect.TypeFor[responses.ToolUnionParam]().Fields() {
		if variant.IsExported() {
			field, _ := variant.Type.Elem().FieldByName("Type")
			wantRows(t, Tool, append(strings.Fields(field.Tag.Get("default")), constantsOf(file, field.Type.Name())...), 1)
		}
	}
	wantRows(t, Item, typesOf(file, "ResponseInputItemUnion"), 30)
	wantRows(t, Item, typesOf(file, "ResponseOutputItemUnion"), 20)
	wantRows(t, Include, constantsOf(file, "ResponseIncludable"), 8)
}

var quoted = regexp.MustCompile(`"([a-z0-9_]+)"`)

// typesOf returns the values that the comment on a union's field Type lists.
func typesOf(file *ast.File, union string) (types []string) {
	for node := range ast.Preorder(file) {
		spec, isType := node.(*ast.TypeSpec)
		if !isType || spec.Name.Name != union {
			continue
		}
		for inner := range ast.Preorder(spec) {
			if field, isField := inner.(*ast.Field); isField && len(field.Names) == 1 && field.Names[0].Name == "Type" {
				for _, match := range quoted.FindAllStringSubmatch(field.Doc.Text(), -1) {
					types = append(types, match[1])
				}
			}
		}
	}
	return types
}

func constantsOf(file *ast.File, typeName string) (values []string) {
	for node := range ast.Preorder(file) {
		spec, isValue := node.(*ast.ValueSpec)
		if !isValue || len(spec.Values) != 1 {
			continue
		}
		name, isNamed := spec.Type.(*ast.Ident)
		if literal, isLiteral := spec.Values[0].(*ast.BasicLit); isNamed && isLiteral && name.Name == typeName {
			value, _ := strconv.Unquote(literal.Value) // The file compiles, so its strings are well formed.
			values = append(values, value)
		}
	}
	return values
}

func wantRows(t *testing.T, prefix string, names []string, atLeast int) {
	t.Helper()
	if len(names) < atLeast {
		t.Errorf("found only %q in the SDK; has its source changed shape?", names)
	}
	for _, name := range names {
		if _, found := byName[prefix+name]; !found {
			t.Errorf("the SDK has %s, and the table does not", prefix+name)
		}
	}
}
