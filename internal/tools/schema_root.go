package tools

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Many servers refuse a union or a reference at the root of a tool's schema. It
// becomes one object with the properties of every branch. That object cannot say
// which properties go together, so its description does.

// A flatSchema is an object's schema with its unions and references worked in.
type flatSchema struct {
	names       []string // of the properties, in order
	properties  map[string]rawjson.Value
	required    map[string]bool
	description string
	keywords    rawjson.Object // the rest
}

func (r *schemaRewriter) flatRoot() rawjson.Value {
	flat := r.flatten(r.original, 0)
	var properties rawjson.Object
	for _, name := range flat.names {
		properties = append(properties, rawjson.Field(name, flat.properties[name]))
	}
	root := rawjson.Object{rawjson.Text("type", "object"), rawjson.Field("properties", properties.Raw())}
	if len(flat.required) > 0 {
		root = append(root, rawjson.Field("required", rawjson.Marshal(slices.Sorted(maps.Keys(flat.required)))))
	}
	if flat.description != "" {
		root = append(root, rawjson.Text("description", flat.description))
	}
	return append(root, flat.keywords...).Raw()
}

func newFlatSchema() *flatSchema {
	return &flatSchema{properties: map[string]rawjson.Value{}, required: map[string]bool{}}
}

func (r *schemaRewriter) flatten(schema rawjson.Value, depth int) *flatSchema {
	flat := newFlatSchema()
	if depth > maxSchemaDepth || r.hasGivenUp() {
		return flat
	}
	o := schema.Object()
	flat.description = o.Get("description").Str()
	flat.keywords = o.Without("type", "properties", "required", "description", "$ref", "allOf", "oneOf", "anyOf", "discriminator")
	for name, property := range o.Get("properties").Members() {
		if r.mayCopy(len(flat.properties[string(name)])) { // A name that is repeated is merged.
			flat.addProperty(string(name), property)
		}
	}
	for name := range o.Get("required").Elements() {
		flat.required[name.Str()] = true
	}
	r.addReference(flat, o.Get("$ref").Str(), depth)
	for part := range o.Get("allOf").Elements() {
		if part := r.flatten(part, depth+1); !r.hasGivenUp() && r.mayCopy(flat.recopiedFor(part)) {
			flat.addPart(part)
		}
	}
	for _, union := range []struct{ keyword, howMany string }{{"oneOf", "exactly one"}, {"anyOf", "at least one"}} {
		var branches []*flatSchema
		for branch := range o.Get(union.keyword).Elements() {
			if branch.Get("type").Str() != "null" { // Arguments are never null.
				branches = append(branches, r.flatten(branch, depth+1))
			}
		}
		if len(branches) > 0 && !r.hasGivenUp() {
			flat.addBranches(branches, union.howMany)
			r.left -= len(flat.description) // It repeats the branches' descriptions, and some of their properties.
		}
	}
	return flat
}

// addReference works in the target of a reference. Where a frugal rewriter has done
// so before, the root has the target's properties already, and the description points to it.
func (r *schemaRewriter) addReference(flat *flatSchema, ref string, depth int) {
	if r.flattened[ref] {
		flat.description = joinDescriptions(flat.description, "The parameters of "+ref+" apply too.")
		return
	}
	r.follow(ref, func(target rawjson.Value) {
		flat.addPart(r.flatten(target, depth+1))
		if r.frugal {
			r.flattened[ref] = true
		}
	})
}

// recopiedFor returns about how many bytes of the schema addPart copies again for a part.
func (f *flatSchema) recopiedFor(part *flatSchema) int {
	size := len(f.description)
	for _, keyword := range f.keywords {
		size += len(keyword.Name) + len(`"":0,`)
	}
	for _, name := range part.names {
		size += len(f.properties[name])
	}
	return size
}

// addProperty adds a property, or adds to what is known of it.
func (f *flatSchema) addProperty(name string, schema rawjson.Value) {
	known := f.properties[name]
	if known == nil {
		f.names = append(f.names, name)
	} else {
		schema = withKeywordsOf(known.Object(), schema.Object()).Raw()
	}
	f.properties[name] = schema
}

// withKeywordsOf adds to a schema those keywords of another that it lacks.
func withKeywordsOf(schema, other rawjson.Object) rawjson.Object {
	has := map[string]bool{}
	for _, m := range schema {
		has[m.Name] = true
	}
	return append(slices.Clip(schema), slices.DeleteFunc(slices.Clone(other), func(m rawjson.Member) bool { return has[m.Name] })...)
}

// addPart adds a schema that the arguments must fit as well.
func (f *flatSchema) addPart(part *flatSchema) {
	for _, name := range part.names {
		f.addProperty(name, part.properties[name])
	}
	maps.Copy(f.required, part.required)
	f.description = joinDescriptions(f.description, part.description)
	f.keywords = withKeywordsOf(f.keywords, part.keywords)
}

// addBranches adds the schemas of a union. A property is required if every
// branch requires it, and may have any of the forms that the branches give it.
func (f *flatSchema) addBranches(branches []*flatSchema, howMany string) {
	if len(branches) == 1 {
		f.addPart(branches[0])
		return
	}
	names, forms := propertyForms(branches)
	for _, name := range names {
		switch {
		case len(f.properties[name].Object()) > 0: // What holds for all branches stays, and the description has the rest.
		case len(forms[name]) == 1:
			f.addProperty(name, forms[name][0])
		default:
			f.addProperty(name, rawjson.Object{rawjson.Field("anyOf", rawjson.Array(forms[name]...))}.Raw())
		}
	}
	for name := range branches[0].required {
		if !slices.ContainsFunc(branches, func(b *flatSchema) bool { return !b.required[name] }) {
			f.required[name] = true
		}
	}
	lines := []string{"The arguments must fit " + howMany + " of these forms:"}
	for i, branch := range branches {
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, branch.describeWithin(f)))
	}
	f.description = joinDescriptions(f.description, strings.Join(lines, "\n"))
}

// propertyForms returns the branches' properties in order, and the distinct schemas of each.
func propertyForms(branches []*flatSchema) (names []string, forms map[string][]rawjson.Value) {
	forms = map[string][]rawjson.Value{}
	seen := map[[2]string]bool{}
	for _, branch := range branches {
		for _, name := range branch.names {
			if forms[name] == nil {
				names = append(names, name)
			}
			form := branch.properties[name]
			if key := [2]string{name, string(form)}; !seen[key] {
				seen[key], forms[name] = true, append(forms[name], form)
			}
		}
	}
	return names, forms
}

// describeWithin says what a branch takes. A property's schema is spelled out
// only where it is not the one that the whole has.
func (f *flatSchema) describeWithin(whole *flatSchema) string {
	var parameters []string
	for _, name := range f.names {
		parameter := name
		if schema := f.properties[name]; !bytes.Equal(schema, whole.properties[name]) {
			parameter += " " + string(schema.OneLine())
		}
		if f.required[name] {
			parameter += " (required)"
		}
		parameters = append(parameters, parameter)
	}
	for _, name := range slices.Sorted(maps.Keys(f.required)) {
		if f.properties[name] == nil {
			parameters = append(parameters, name+" (required)")
		}
	}
	if len(parameters) == 0 {
		parameters = []string{"no further parameters"}
	}
	return strings.TrimSpace(strings.Join(parameters, ", ") + ". " + f.description)
}
