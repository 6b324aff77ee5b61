// Package keyfile reads and changes the text of --api-key-file. No error of its quotes
// a line or a name, since either could be a key.
//
// A line is name:key, as people write it, or name:<digest HEX>, as [Add] does. A key has no
// space, so no key looks like a digest, and a statefuld that knows no digests refuses the line.
package keyfile

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/team"
)

const digestStart, digestEnd = "<digest ", ">"

// linePattern matches a line with its end, which may be that of any system.
var linePattern = regexp.MustCompile(`[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+`)

// A line is its text as the file has it, and its key, which is zero for a comment or a blank line.
type line struct {
	text string
	key  httpapi.Key
}

// Parse returns the keys of a file, in its order.
func Parse(text string) ([]httpapi.Key, error) {
	lines, err := parseLines(text)
	var keys []httpapi.Key
	for _, l := range lines {
		if l.key.Name != "" {
			keys = append(keys, l.key)
		}
	}
	return keys, err
}

func parseLines(text string) (lines []line, err error) {
	names := map[[32]byte]string{} // by digest
	for i, text := range linePattern.FindAllString(text, -1) {
		key, err := parseLine(text)
		if err != nil {
			return nil, fmt.Errorf("line %d %w", i+1, err)
		}
		if key.Name != "" {
			digest := digestOf(key)
			if other, used := names[digest]; used && other != key.Name {
				return nil, fmt.Errorf("line %d has a key that an earlier line gives to another name", i+1)
			}
			names[digest] = key.Name
		}
		lines = append(lines, line{text, key})
	}
	return lines, nil
}

func parseLine(text string) (key httpapi.Key, err error) {
	// Files that were joined each bring a byte order mark, which must not become part of a name.
	text = strings.TrimSpace(strings.ReplaceAll(text, "\uFEFF", ""))
	if text == "" || text[0] == '#' {
		return key, nil
	}
	name, secret, _ := strings.Cut(text, ":")
	name, secret = strings.TrimSpace(name), strings.TrimSpace(secret)
	switch {
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return key, errors.New("is not UTF-8; save the file as UTF-8")
	case name != "" && secret != "" && startsAsDigest(secret):
		digits, isWhole := strings.CutSuffix(strings.TrimPrefix(secret, digestStart), digestEnd)
		digest, err := hex.DecodeString(digits)
		if !isWhole || err != nil || len(digest) != len(key.Digest) {
			return key, errors.New("has a digest that is cut short or changed")
		}
		return httpapi.Key{Name: name, Digest: [32]byte(digest)}, nil
	case name == "" || secret == "" || strings.ContainsFunc(secret, unicode.IsSpace):
		return key, errors.New("is not name:key, with no space in the key")
	}
	return httpapi.Key{Name: name, Secret: secret}, nil
}

// startsAsDigest is also true of a digest that a half-written file cuts after a
// few letters. Those must not pass for a key, since anyone could guess it.
func startsAsDigest(secret string) bool {
	return strings.HasPrefix(secret, digestStart) || strings.HasPrefix(digestStart, secret)
}

func digestOf(key httpapi.Key) [32]byte {
	if key.Secret == "" {
		return key.Digest
	}
	return team.DigestOf(key.Secret)
}
