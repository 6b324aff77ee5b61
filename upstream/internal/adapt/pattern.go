package adapt

import (
	"regexp"
	"strings"

	"github.com/statefuld/statefuld/internal/failure"
)

// anyOf compiles a pattern that matches any of the wordings as whole words, in the
// singular or the plural. So "vision" is in "supports_vision", but not in "division".
func anyOf(wordings ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?is)(?:\b|^|[^a-z])(?:` + strings.Join(wordings, "|") + `)s?(?:\b|$|[^a-z])`)
}

var camelHump = regexp.MustCompile(`([a-z])([A-Z])`)

// wordsOf returns the text of a refusal that patterns are matched against. A name such
// as ImageNotSupported is split into its words.
func wordsOf(f *failure.Upstream) string {
	return camelHump.ReplaceAllString(f.Complaint(), "${1}_${2}")
}
