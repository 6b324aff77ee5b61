package tools

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Bounds on rewriting a schema. What lies beyond them is passed on as it is.
const (
	maxSchemaSize  = 256 << 10
	maxSchemaDepth = 32
)

// withObjectRoot gives a tool's parameters the type object, and properties. Most have both, and
// are returned without a copy. It also reports whether the root is a union or a reference.
func withObjectRoot(schema rawjson.Value) (_ rawjson.Value, isComposed bool) {
	if schema.Kind() != '{' {
		return noParameters, false
	}
	isObject, hasProperties := false, false
	for name, value := range schema.Members() {
		switch string(name) {
		case "type":
			isObject = string(value) == `"object"`
		case "properties":
			hasProperties = value.Kind() == '{'
		case "oneOf", "anyOf", "allOf", "$ref":
			isComposed = true
		}
	}
	switch {
	case !hasProperties:
		schema = schema.Object().With(rawjson.Text("type", "object"), rawjson.Field("properties", rawjson.Value("{}"))).Raw()
	case !isObject:
		schema = schema.Object().With(rawjson.Text("type", "object")).Raw()
	}
	return schema, isComposed
}

// A schemaRewriter holds what is needed to follow the references of one schema.
type schemaRewriter struct {
	original rawjson.Value
	left     int  // the bytes that it may still copy; below zero, it has given up
	frugal   bool // it works in the target of a reference once at most

	children  map[*byte]map[string]rawjson.Value // of each value that a reference has led through
	following []string                           // the references whose targets are being read
	flattened map[string]bool                    // the references that a frugal rewriter has worked into the root

	moved    map[string]string // the name under $defs for each reference that pointed elsewhere
	defNames map[string]bool   // the names under $defs that are taken
	newDefs  rawjson.Object
}

// rewrite returns the schema as strict servers take it: an object with properties at the
// root (schema_root.go), and nothing in it that they are known to refuse (schema_clean.go).
// It returns nil if that takes too much copying.
func (r *schemaRewriter) rewrite() rawjson.Value {
	schema, isComposed := withObjectRoot(r.original)
	if isComposed {
		schema = r.flatRoot()
	}
	if mayNeedCleaning(schema) {
		schema = r.cleanRoot(schema)
	}
	if r.hasGivenUp() {
		return nil
	}
	return schema
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve returns what a reference into the schema itself points to, or nil.
func (r *schemaRewriter) resolve(ref string) rawjson.Value {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" || len(steps) > maxSchemaDepth {
		return nil
	}
	value := r.original
	for _, step := range steps[1:] {
		value = r.childrenOf(value)[pointerEscapes.Replace(step)]
	}
	return value
}

// childrenOf indexes a value once, so that many references cost one scan.
func (r *schemaRewriter) childrenOf(value rawjson.Value) map[string]rawjson.Value {
	if len(value) == 0 {
		return nil
	}
	if children, known := r.children[&value[0]]; known {
		return children
	}
	children := map[string]rawjson.Value{}
	for name, member := range value.Members() {
		children[string(name)] = member
	}
	for element := range value.Elements() {
		children[strconv.Itoa(len(children))] = element
	}
	if r.children == nil {
		r.children = map[*byte]map[string]rawjson.Value{}
	}
	r.children[&value[0]] = children
	return children
}

// follow calls read with the target of a reference. It does nothing if there is
// none, if the reference leads in a circle, or if too much has been copied.
func (r *schemaRewriter) follow(ref string, read func(target rawjson.Value)) {
	target := r.resolve(ref)
	if target.Kind() != '{' || slices.Contains(r.following, ref) || !r.mayCopy(len(target)) {
		return
	}
	r.following = append(r.following, ref)
	read(target)
	r.following = r.following[:len(r.following)-1]
}

func (r *schemaRewriter) mayCopy(size int) bool {
	r.left -= size
	return !r.hasGivenUp()
}

func (r *schemaRewriter) hasGivenUp() bool { return r.left < 0 }

// joinDescriptions returns both texts, or one if the other adds nothing.
func joinDescriptions(first, second string) string {
	if first == second {
		return first
	}
	return strings.TrimSpace(first + "\n\n" + second)
}
