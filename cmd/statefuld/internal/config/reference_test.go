package config

import (
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// fieldComments returns the comments of document.go, by "type.Field".
func fieldComments(t *testing.T) map[string]string {
	file, err := parser.ParseFile(token.NewFileSet(), "document.go", nil, parser.ParseComments)
	testkit.Must(t, err)
	comments := map[string]string{}
	var typeName string
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.TypeSpec:
			typeName = node.Name.Name
		case *ast.Field:
			for _, name := range node.Names {
				comments[typeName+"."+name.Name] = node.Doc.Text()
			}
		}
	}
	return comments
}

func TestReferencePage(t *testing.T) {
	comments := fieldComments(t)
	describe := func(table reflect.Type, field reflect.StructField) string {
		text := comments[table.Name()+"."+field.Name]
		if text == "" {
			t.Errorf("%s.%s has no comment", table.Name(), field.Name)
		}
		if field.Tag.Get("is") == "required" {
			return "Required. " + text
		}
		return text
	}
	page := testkit.NewPage("The config file")
	page.Text("These are all the keys of the TOML file that [names your upstreams and models](../models.md). Give it with `--config`, or " +
		"save it as `statefuld/config.toml` in your config folder. That is `$XDG_CONFIG_HOME` or `~/.config` on Linux, " +
		"`~/Library/Application Support` on macOS, and `%AppData%` on Windows. A table with two brackets can be repeated.")
	var addKeys func(prefix string, table reflect.Type)
	addKeys = func(prefix string, table reflect.Type) {
		for field := range table.Fields() {
			key, value := prefix+field.Tag.Get("toml"), field.Type
			if value.Kind() == reflect.Pointer {
				value = value.Elem()
			}
			if value.Kind() != reflect.Struct {
				page.Row(testkit.Code(key), kindNames[value.Kind()], describe(table, field))
				continue
			}
			page.Row(testkit.Code(key), kindNames[reflect.Map], describe(table, field))
			addKeys(key+".", value)
		}
	}
	root := reflect.TypeFor[document]()
	for field := range root.Fields() {
		title := "[" + field.Tag.Get("toml") + "]"
		if field.Type.Kind() == reflect.Slice {
			title = "[" + title + "]"
		}
		page.Text("## " + testkit.Code(title))
		page.Text(strings.TrimSpace(describe(root, field)))
		page.Table("Key", "Value", "Meaning")
		addKeys("", field.Type.Elem())
	}
	page.Check(t, "config.md")
}
