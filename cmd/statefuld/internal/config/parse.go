package config

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

// parse returns the top level of a TOML file.
func parse(path string) (table, error) {
	text, err := ReadText(path)
	if err != nil {
		return table{}, fmt.Errorf("%s: %w", path, err)
	}
	var values map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		return table{}, syntaxError(path, text, err)
	}
	return table{file: path, lines: indexLines(text), values: values}, nil
}

// assignment matches a line that sets a key, and the first character of the value.
var assignment = regexp.MustCompile(`^\s*([a-z_]+)\s*=\s*(.?)`)

// syntaxError does not quote the line, as the library's long message would,
// because it may hold a secret.
func syntaxError(path string, text []byte, err error) error {
	decodeErr, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: not valid TOML: %s", path, strings.TrimPrefix(err.Error(), "toml: "))
	}
	row, message := DescribeSyntaxError(decodeErr, text)
	place := fmt.Sprintf("%s, line %d", path, row)
	line := bytes.Split(text, []byte("\n"))[row-1]
	if m := assignment.FindSubmatch(line); m != nil {
		place += ": " + string(m[1])
	}
	return fmt.Errorf("%s: not valid TOML: %s%s", place, message, syntaxAdvice(line))
}

// DescribeSyntaxError returns the line at which a TOML text does not parse, and why.
func DescribeSyntaxError(err *toml.DecodeError, text []byte) (row int, message string) {
	row, column := err.Position()
	line := bytes.Split(text, []byte("\n"))[row-1]
	return row, nameCharacter(strings.TrimPrefix(err.Error(), "toml: "), line, column)
}

// nameCharacter corrects a message about a character beyond ASCII. The library
// names only its first byte, so that a no-break space is called U+00C2.
func nameCharacter(message string, line []byte, column int) string {
	rest := line[min(column-1, len(line)):]
	i := bytes.IndexFunc(rest, func(r rune) bool { return r >= utf8.RuneSelf })
	if i < 0 {
		return message
	}
	name := "a byte that is not UTF-8"
	if r, size := utf8.DecodeRune(rest[i:]); size > 1 {
		name = fmt.Sprintf("%#U", r)
	}
	return strings.Replace(message, fmt.Sprintf("%#U", rest[i]), name, 1)
}

// syntaxAdvice names the usual cause of a line that does not parse, where the line shows one.
func syntaxAdvice(line []byte) string {
	m := assignment.FindSubmatch(line)
	switch {
	case bytes.ContainsRune(line, '\u00A0'):
		return "; the line has a no-break space, as text from a web page may, so type its spaces again"
	case m == nil:
		return ""
	case !bytes.ContainsAny(m[2], `"'[{`):
		return `; text needs straight quotes, as in "text"`
	case bytes.ContainsRune(line, '\\'):
		return `; a path with backslashes needs single quotes, as in 'C:\keys\a.txt'`
	}
	return ""
}
