package tools

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Strict returns the functions whose calls must fit their parameters.
func (s *Set) Strict() (strict []Tool) {
	for _, t := range s.all {
		if t.Strict.Kind() == 't' {
			strict = append(strict, t)
		}
	}
	return strict
}

// A Compiler makes validators of the schemas of one request, and bounds the work that they
// cause together. It and its validators are for one goroutine. The zero value is ready.
type Compiler struct{ budget budget }

// A Validator checks values against one JSON Schema.
type Validator struct {
	schema *jsonschema.Schema
	budget *budget
}

// schemaURL is only a name, which the library needs in order to resolve references.
const schemaURL = "https://statefuld.invalid/schema"

// Compile reads a schema. It follows no reference that leads out of it, to a URL or to a file.
func (c *Compiler) Compile(schema rawjson.Value) (*Validator, error) {
	if c.budget.start(); c.budget.isSpent() {
		return nil, errors.New("the request's schemas take too long to read")
	}
	doc, err := decodeBounded(schema, maxSchemaParts)
	if err != nil {
		return nil, err
	}
	// Few schemas name their draft, and many have the older forms of items and exclusiveMinimum.
	var first error
	for _, draft := range []*jsonschema.Draft{jsonschema.Draft2020, jsonschema.Draft2019, jsonschema.Draft4} {
		compiled, err := c.compileAs(draft, doc)
		if err == nil {
			return &Validator{compiled, &c.budget}, c.budget.meter(compiled, map[*jsonschema.Schema]bool{})
		}
		if first == nil {
			first = err
		}
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](first); ok {
		return nil, brief(invalid.Err)
	}
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](first); ok {
		return nil, fmt.Errorf("it refers to %.200q, and statefuld fetches no schemas", outside.URL)
	}
	return nil, brief(first)
}

func (c *Compiler) compileAs(draft *jsonschema.Draft, doc any) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // The default one opens files.
	compiler.UseRegexpEngine(c.budget.compilePattern)
	compiler.DefaultDraft(draft)
	compiler.AssertFormat()
	if err := compiler.AddResource(schemaURL, doc); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaURL)
}

// Restart gives the validators their whole budget again. Call it before an answer is checked.
func (c *Compiler) Restart() { c.budget = budget{} }

// Validate returns nil if a text is JSON that fits the schema, and otherwise says briefly why not.
func (v *Validator) Validate(text []byte) error {
	v.budget.start()
	value, err := decodeBounded(text, maxVisits)
	if err != nil {
		return err
	}
	err = v.schema.Validate(value)
	switch {
	case v.budget.isSpent(): // Some checks were cut short, so even a pass means nothing.
		return errTooMuchWork
	case err != nil:
		return brief(err)
	}
	return nil
}

func decodeBounded(text []byte, maxParts int) (any, error) {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("it is not one JSON value (%w)", err)
	}
	return value, checkShape(value, 0, &maxParts)
}

// brief words the first few causes of an error, which may have thousands.
func brief(err error) error {
	const maxReasons = 5
	var reasons []string
	var gather func(error)
	gather = func(err error) {
		e, isTree := errors.AsType[*jsonschema.ValidationError](err)
		switch {
		case len(reasons) == maxReasons:
		case isTree && len(e.Causes) > 0:
			for _, cause := range e.Causes {
				gather(cause)
			}
		default:
			reason := strings.ReplaceAll(strings.TrimPrefix(err.Error(), "at '': "), schemaURL, "")
			reasons = append(reasons, fmt.Sprintf("%.300s", reason))
		}
	}
	gather(err)
	slices.Sort(reasons)
	return errors.New(strings.Join(slices.Compact(reasons), "; "))
}
