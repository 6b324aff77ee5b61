package keyfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/statefuld/statefuld/internal/team"
)

const (
	secretPrefix  = "sk-statefuld-" //nolint:gosec // It is only how a key begins.
	maxNameLength = 64
)

var lineEnd = regexp.MustCompile(`\r\n|\r|\n`)

// NewSecret returns a key that is too long to guess, even for someone who has its digest.
func NewSecret() string { return secretPrefix + strings.ToLower(rand.Text()) }

// Add returns the text with a last line that gives a name the digest of a secret.
func Add(text, name, secret string) (string, error) {
	if err := checkName(name); err != nil {
		return "", err
	}
	keys, err := Parse(text)
	if err != nil {
		return "", err
	}
	for _, key := range keys {
		switch {
		case digestOf(key) == team.DigestOf(name):
			return "", errors.New("that is one of the file's keys; give a name, such as ann")
		case key.Name == name:
			return "", errors.New("that name has a key; to replace it, run statefuld key revoke first, and its data and budget will stay")
		case strings.EqualFold(key.Name, name):
			return "", errors.New("the file has that name in other capitals; choose one that cannot be mistaken for it")
		}
	}
	end := cmp.Or(lineEnd.FindString(text), "\n")
	if text != "" && !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		text += end
	}
	return fmt.Sprintf("%s%s:%s%x%s%s", text, name, digestStart, team.DigestOf(secret), digestEnd, end), nil
}

// checkName is for new names. One that was written by hand need only parse.
func checkName(name string) error {
	switch {
	case name == "" || utf8.RuneCountInString(name) > maxNameLength:
		return fmt.Errorf("a name has 1 to %d characters", maxNameLength)
	case strings.HasPrefix(name, secretPrefix):
		return errors.New("that looks like a key; give a name, such as ann")
	case name == team.Anyone:
		return errors.New("the name * stands for everyone in the config file; choose another")
	case name[0] == '#' || strings.Contains(name, ":"):
		return errors.New("a name cannot start with # or have a colon")
	case !utf8.ValidString(name) || name != strings.TrimSpace(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return errors.New("a name cannot have a line break, a tab or a character that does not show")
	}
	return nil
}

// Revoke returns the text without any line of a name. It refuses a broken
// file, because a server would ignore that file and keep the key alive.
func Revoke(text, name string) (string, error) {
	lines, err := parseLines(text)
	if err != nil {
		return "", err
	}
	var kept strings.Builder
	for _, l := range lines {
		if l.key.Name == "" || l.key.Name != name {
			kept.WriteString(l.text)
		}
	}
	if kept.Len() == len(text) {
		return "", errors.New("no key has that name; statefuld key list shows the names")
	}
	return kept.String(), nil
}
