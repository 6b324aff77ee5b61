package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
)

// The functions here make the take function of a setting, one for each type of value.

// prose takes any text.
func prose(into *string) func(any) error {
	return func(value any) error {
		s, ok := value.(string)
		if !ok {
			return wrongType("text in quotes", value)
		}
		*into = strings.TrimSpace(s)
		return nil
	}
}

// text takes one line that is not empty.
func text(into *string) func(any) error {
	return func(value any) error {
		switch err := prose(into)(value); {
		case err != nil:
			return err
		case *into == "":
			return errors.New("is empty")
		case strings.ContainsFunc(*into, unicode.IsControl):
			return errors.New("has a line break or a control character; text with backslashes needs single quotes")
		}
		return nil
	}
}

// list takes a list of texts. If choices are given, each text must be one of them.
func list(into *[]string, choices ...string) func(any) error {
	return func(value any) error {
		elements, ok := value.([]any)
		if !ok {
			return wrongType(`a list, such as ["a", "b"]`, value)
		}
		*into = make([]string, len(elements))
		for i, element := range elements {
			if err := text(&(*into)[i])(element); err != nil {
				return fmt.Errorf("entry %d %w", i+1, err)
			}
			if choices != nil && !slices.Contains(choices, (*into)[i]) {
				return fmt.Errorf("%q is not one of %s", (*into)[i], strings.Join(choices, ", "))
			}
		}
		return nil
	}
}

func boolean(into *bool) func(any) error {
	return func(value any) error {
		b, ok := value.(bool)
		if !ok {
			return wrongType("true or false", value)
		}
		*into = b
		return nil
	}
}

// choice takes one of some texts.
func choice(into *string, choices []string) func(any) error {
	return func(value any) error {
		if err := text(into)(value); err != nil || slices.Contains(choices, *into) {
			return err
		}
		return fmt.Errorf("%q is not one of %s", *into, strings.Join(choices, ", "))
	}
}

// count takes a whole number above zero.
func count(into *int) func(any) error { return countUpTo(into, math.MaxInt32) }

func countUpTo[T int | int64](into *T, most int64) func(any) error {
	return func(value any) error {
		n, ok := value.(int64)
		if !ok {
			return wrongType("a whole number, such as 128_000", value)
		}
		if n < 1 || n > most {
			return fmt.Errorf("must be from 1 to %d", most)
		}
		*into = T(n)
		return nil
	}
}

// amount takes a number that is not negative.
func amount(into *float64) func(any) error {
	return func(value any) error {
		switch n := value.(type) {
		case int64:
			*into = float64(n)
		case float64:
			*into = n
		default:
			return wrongType("a number, such as 0.25", value)
		}
		if *into < 0 || math.IsNaN(*into) || math.IsInf(*into, 0) {
			return errors.New("must be zero or more, and finite")
		}
		return nil
	}
}

// innerTable only checks the type. The table's own keys are read through [table.inner].
func innerTable(example string) func(any) error {
	return func(value any) error {
		if _, ok := value.(map[string]any); !ok {
			return wrongType("a table, such as "+example, value)
		}
		return nil
	}
}

// wrongType names the type of the value that was given, and not the value, which may be a secret.
func wrongType(want string, value any) error {
	got := "a date or a time"
	switch value.(type) {
	case string:
		got = "text in quotes"
	case int64:
		got = "a number"
	case float64:
		got = "a decimal number"
	case bool:
		got = "true or false"
	case []any:
		got = "a list"
	case map[string]any:
		got = "a table"
	}
	return fmt.Errorf("must be %s, and not %s", want, got)
}
