package tools

import (
	"bytes"
	"regexp"
)

// stringOrNumber matches the strings of a JSON text too, so that no number is found inside one.
var stringOrNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[0-9][0-9.eE+-]*`)

// WholeNumbers leaves out each fraction of a JSON text that is only zeros.
func WholeNumbers(arguments []byte) []byte {
	return stringOrNumber.ReplaceAllFunc(arguments, func(token []byte) []byte {
		whole, fraction, _ := bytes.Cut(token, []byte("."))
		if token[0] == '"' || len(bytes.Trim(fraction, "0")) > 0 {
			return token
		}
		return whole
	})
}
