package config

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

// decode reads a file into a document, and refuses one of another shape.
func decode(path string) (*document, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return decodeText(path, text)
}

func decodeText(path string, text []byte) (*document, error) {
	var values map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		return nil, syntaxError(path, text, err)
	}
	doc := &document{}
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(doc)
	if mistakes := checkKeys(place{file: path}, values, reflect.TypeFor[document]()); mistakes != nil {
		m := withLine(mistakes, err, text)
		return nil, m.errorf("%s", m.message)
	}
	if err != nil {
		return nil, syntaxError(path, text, err)
	}
	return doc, nil
}

// withLine returns the mistake at which the decoder has stopped, with its line, or else the
// first. Inside an inline table the decoder names only a part of a key's path, and inside
// nested lists its line is wrong, so the line must have the key on it.
func withLine(mistakes []mistake, err error, text []byte) mistake {
	decodeErr, ok := errors.AsType[*toml.DecodeError](err)
	if !ok || len(decodeErr.Key()) == 0 {
		return mistakes[0]
	}
	row, _ := decodeErr.Position()
	key, line := decodeErr.Key(), bytes.Split(text, []byte("\n"))[row-1]
	for _, m := range mistakes {
		isThere := m.path[0] == key[0] && (len(m.path) == 1 || len(key) > 1 && slices.Contains(m.path[1:], key[1]))
		if m.stopsDecoder && isThere && bytes.Contains(line, []byte(m.path[len(m.path)-1])) {
			m.line = row
			return m
		}
	}
	return mistakes[0]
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
