package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A schema comes from a client and a value from a model, and the library puts no bound on its work.
// A few lines of references can take it years, and so these bounds are ours. Real schemas are far below them.
const (
	maxSchemaParts  = 20_000 // objects, arrays and booleans, any of which may be a subschema
	maxNesting      = 128
	maxNumberLength = 400 // also the largest exponent, since numbers are compared exactly
	maxPatternBytes = 4 << 10
	maxInstructions = 1_000_000 // of all compiled patterns
	maxVisits       = 1_000_000 // of a subschema to a value
	maxTime         = 10 * time.Second
)

var errTooMuchWork = errors.New("checking it takes more work than statefuld allows")

// checkShape refuses a decoded value that is too large, too deep, or has too costly a number.
func checkShape(value any, depth int, partsLeft *int) error {
	var inner []any
	switch v := value.(type) {
	case json.Number:
		_, exponent, _ := strings.Cut(strings.ToLower(string(v)), "e")
		if n, _ := strconv.Atoi(exponent); len(v) > maxNumberLength || n > maxNumberLength || n < -maxNumberLength {
			return fmt.Errorf("it has a number of more than %d digits", maxNumberLength)
		}
		return nil
	case string, nil:
		return nil
	case []any:
		inner = v
	case map[string]any:
		inner = slices.Collect(maps.Values(v))
	}
	if *partsLeft--; *partsLeft < 0 || depth > maxNesting {
		return errors.New("it is too large or too deeply nested to be checked")
	}
	for _, v := range inner {
		if err := checkShape(v, depth+1, partsLeft); err != nil {
			return err
		}
	}
	return nil
}

// A budget is the work that has been done on one request's schemas, or on one answer.
type budget struct {
	deadline             time.Time
	visits, instructions int
}

func (b *budget) start() {
	if b.deadline.IsZero() {
		b.deadline = time.Now().Add(maxTime)
	}
}

func (b *budget) isSpent() bool { return b.visits > maxVisits || time.Now().After(b.deadline) }

// meter charges the budget for each use of a schema and of those within it. The library checks
// a value's format before it goes on to any subschema, so a format that fails ends the work.
func (b *budget) meter(s *jsonschema.Schema, seen map[*jsonschema.Schema]bool) error {
	if s == nil || seen[s] {
		return nil
	}
	seen[s] = true
	if s.DynamicRef != nil || s.RecursiveRef != nil { // Where these lead is known only while a value is checked.
		return errors.New("$dynamicRef and $recursiveRef are not supported")
	}
	own, cost := s.Format, 1+len(s.AllOf)+len(s.AnyOf)+len(s.OneOf)+len(s.Required)/16
	s.Format = &jsonschema.Format{Validate: func(value any) error {
		if b.visits += cost + width(value); b.isSpent() {
			return errTooMuchWork
		}
		if own == nil {
			return nil
		}
		return own.Validate(value)
	}}
	if own != nil {
		s.Format.Name = own.Name
	}
	for _, inner := range subschemas(s) {
		if err := b.meter(inner, seen); err != nil {
			return err
		}
	}
	return nil
}

// width counts the members of a value, each of which may fail before its format is checked.
func width(value any) int {
	list, _ := value.([]any)
	object, _ := value.(map[string]any)
	return len(list) + len(object)
}

// subschemas returns those that a schema applies. Some are nil.
func subschemas(s *jsonschema.Schema) []*jsonschema.Schema {
	all := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, []*jsonschema.Schema{
		s.Ref, s.Not, s.If, s.Then, s.Else, s.PropertyNames, s.UnevaluatedProperties, s.Contains, s.Items2020, s.UnevaluatedItems,
	})
	all = slices.AppendSeq(all, maps.Values(s.Properties))
	all = slices.AppendSeq(all, maps.Values(s.PatternProperties))
	all = slices.AppendSeq(all, maps.Values(s.DependentSchemas))
	for _, either := range slices.AppendSeq([]any{s.AdditionalProperties, s.Items, s.AdditionalItems}, maps.Values(s.Dependencies)) {
		switch v := either.(type) {
		case *jsonschema.Schema:
			all = append(all, v)
		case []*jsonschema.Schema:
			all = append(all, v...)
		}
	}
	return all
}

// unicodeEscape finds JavaScript's \u00e9, which Go spells \x{00e9}. It passes over any other escape.
var unicodeEscape = regexp.MustCompile(`\\u[0-9a-fA-F]{4}|\\.`)

func (b *budget) compilePattern(source string) (jsonschema.Regexp, error) {
	if len(source) > maxPatternBytes || b.instructions > maxInstructions {
		return nil, errTooMuchWork
	}
	source = unicodeEscape.ReplaceAllStringFunc(source, func(escape string) string {
		if len(escape) == len(`\u0000`) {
			return `\x{` + escape[2:] + `}`
		}
		return escape
	})
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return nil, err
	}
	b.instructions += len(program.Inst)
	compiled, err := regexp.Compile(source)
	return &pattern{compiled, b}, err
}

// A pattern stops matching when its budget is spent.
type pattern struct {
	*regexp.Regexp
	budget *budget
}

func (p *pattern) MatchString(s string) bool {
	return p.MatchReader(meteredRunes{strings.NewReader(s), p.budget})
}

type meteredRunes struct {
	text   *strings.Reader
	budget *budget
}

func (m meteredRunes) ReadRune() (rune, int, error) {
	if m.text.Len()%16 < 4 && m.budget.isSpent() { // No character is long enough to step over this.
		return 0, 0, io.EOF
	}
	return m.text.ReadRune()
}
