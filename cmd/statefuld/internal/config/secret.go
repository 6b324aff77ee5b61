package config

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/upstream"
)

// URLHasSecret reports whether a URL has user info, or a query parameter that looks like a key.
func URLHasSecret(rawURL string) bool {
	u, err := url.Parse(rawURL)
	return err == nil && baseurl.HasSecret(u)
}

// checkOneKey refuses an upstream that has two keys, of which only one could be sent.
func checkOneKey(t table, p upstream.Provider) error {
	// The Messages API has a header of its own for the key, which leaves this one to a gateway.
	headerIsKey := p.Options.Header.Get("Authorization") != "" && p.Options.API != "messages"
	var first string
	for _, key := range t.keys() {
		givesKey := key == "key_env" || key == "key_file" || key == "pass_client_key" && p.PassClientKey || key == "headers" && headerIsKey
		if givesKey && first != "" {
			return t.errorf(key, "cannot be combined with %s; give one of key_env, key_file, pass_client_key and an Authorization header", first)
		}
		if givesKey {
			first = key
		}
	}
	return nil
}

// A keySource says where an upstream's key is. The zero value means that it has none.
type keySource struct{ variable, file string }

// People paste the key itself where its variable or file belongs. So a message
// quotes the setting only if it has the usual shape of a name.
var (
	usualVariable = regexp.MustCompile(`^([A-Z]{1,20}|[A-Z][A-Z\d]{0,19}(_[A-Z\d]{1,20})+)$`)
	usualPath     = regexp.MustCompile(`^([/~.]|[A-Za-z]:[/\\])|\.[a-z]{1,6}$`)
)

func (s keySource) read(t table) (string, error) {
	switch {
	case s.variable != "":
		key, err := keyFromVariable(s.variable)
		if err != nil && usualVariable.MatchString(s.variable) {
			return "", t.errorf("key_env", "the variable %s %w", s.variable, err)
		} else if err != nil {
			return "", t.errorf("key_env", "the variable %w; give its name, with no $, and not the key itself", err)
		}
		return key, nil
	case s.file != "":
		path := resolve(s.file, filepath.Dir(t.file))
		key, err := keyFromFile(path)
		if err != nil && usualPath.MatchString(s.file) {
			return "", t.errorf("key_file", "the file %s %w", path, err)
		} else if err != nil {
			return "", t.errorf("key_file", "the file %w; give its path, from the config file's folder, and not the key itself", err)
		}
		return key, nil
	}
	return "", nil
}

func keyFromVariable(name string) (string, error) {
	value, set := os.LookupEnv(name)
	if !set {
		return "", errors.New("is not set")
	}
	return cleanKey(value)
}

func keyFromFile(path string) (string, error) {
	content, err := ReadText(path)
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", err)
	}
	return cleanKey(string(content))
}

func cleanKey(key string) (string, error) {
	key = strings.TrimSpace(key)
	switch {
	case key == "":
		return "", errors.New("is empty")
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New("must hold only the key: one word of ASCII, on one line")
	}
	return key, nil
}

// resolve reads a leading ~/ as the home folder, and any other relative path from dir.
func resolve(path, dir string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
