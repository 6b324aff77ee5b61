package lower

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
	maxSchemaCopy  = 1 << 20 // bytes read by way of references, which can multiply a schema
)

// objectSchema returns a tool's parameters in a form that strict servers take:
// an object with properties at the root (schema_root.go), and nothing in it that
// they are known to refuse (schema_clean.go). Most schemas are in that form
// already, and are returned without a copy.
func objectSchema(schema rawjson.Value) rawjson.Value {
	if schema.Kind() != '{' {
		return noParameters
	}
	isObject, hasProperties, isComposed := false, false, false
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
	r := schemaRewriter{original: schema}
	inBounds := len(schema) <= maxSchemaSize
	switch {
	case isComposed && inBounds:
		schema = r.flatRoot()
	case !hasProperties:
		schema = schema.Object().With(rawjson.Text("type", "object"), rawjson.Field("properties", rawjson.Value("{}"))).Raw()
	case !isObject:
		schema = schema.Object().With(rawjson.Text("type", "object")).Raw()
	}
	if !inBounds || !mayNeedCleaning(schema) {
		return schema
	}
	return r.cleanRoot(schema)
}

// A schemaRewriter holds what is needed to follow the references of one schema.
type schemaRewriter struct {
	original  rawjson.Value
	children  map[string]map[string]rawjson.Value // of each value that a reference has led through
	following []string                            // the references whose targets are being read
	copied    int
	moved     map[string]string // the name under $defs for each reference that pointed elsewhere
	defNames  map[string]bool   // the names under $defs that are taken
	newDefs   rawjson.Object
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
	for i, step := range steps[1:] {
		value = r.childrenOf(strings.Join(steps[:i+1], "/"), value)[pointerEscapes.Replace(step)]
	}
	return value
}

// childrenOf indexes the value at a path once, so that many references cost one scan.
func (r *schemaRewriter) childrenOf(path string, value rawjson.Value) map[string]rawjson.Value {
	if children, known := r.children[path]; known {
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
		r.children = map[string]map[string]rawjson.Value{}
	}
	r.children[path] = children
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
	r.copied += size
	return r.copied <= maxSchemaCopy
}

// joinDescriptions returns both texts, or one if the other adds nothing.
func joinDescriptions(first, second string) string {
	if first == second {
		return first
	}
	return strings.TrimSpace(first + "\n\n" + second)
}
