package config

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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
func checkOneKey(at place, t upstreamTable, o upstream.Options) error {
	// The Messages API has a header of its own for the key, which leaves this one to a gateway.
	headerIsKey := o.Header.Get("Authorization") != "" && o.API != "messages"
	isGiven := map[string]bool{"key_file": t.KeyFile != "", "key_env": t.KeyEnv != "", "key_command": t.KeyCommand != nil, "pass_client_key": t.PassClientKey, "headers": headerIsKey}
	given := slices.DeleteFunc([]string{"key_file", "key_env", "key_command", "pass_client_key", "headers"}, func(key string) bool { return !isGiven[key] })
	if len(given) > 1 {
		return at.in(given[1]).errorf("cannot be combined with %s; give one of key_env, key_file, key_command, pass_client_key and an Authorization header", given[0])
	}
	return nil
}

// People paste the key itself where its variable or file belongs. So a message
// quotes the setting only if it has the usual shape of a name.
var (
	usualVariable = regexp.MustCompile(`^([A-Z]{1,20}|[A-Z][A-Z\d]{0,19}(_[A-Z\d]{1,20})+)$`)
	usualPath     = regexp.MustCompile(`^([/~.]|[A-Za-z]:[/\\])|\.[a-z]{1,6}$`)
)

// readOneKey is readKey for a table that has no other place for a key.
func (f *File) readOneKey(at place, keyEnv, keyFile string) (string, error) {
	if keyEnv != "" && keyFile != "" {
		return "", at.in("key_env").errorf("cannot be combined with key_file; give one of them")
	}
	return f.readKey(at, strings.TrimSpace(keyEnv), strings.TrimSpace(keyFile))
}

// readKeyAlone is readOneKey for a caller that does not load the whole file.
func readKeyAlone(at place, keyEnv, keyFile string) (string, error) {
	return (&File{KeyVariables: map[string]bool{}}).readOneKey(at, keyEnv, keyFile)
}

// readKey returns the key from the variable or the file that a table names, or "" if it names neither.
func (f *File) readKey(at place, keyEnv, keyFile string) (string, error) {
	switch {
	case keyEnv != "":
		f.KeyVariables[keyEnv] = true
		key, err := keyFromVariable(keyEnv)
		if err != nil && usualVariable.MatchString(keyEnv) {
			return "", at.in("key_env").errorf("the variable %s %w", keyEnv, err)
		} else if err != nil {
			return "", at.in("key_env").errorf("the variable %w; give its name, with no $, and not the key itself", err)
		}
		return key, nil
	case keyFile != "":
		return readKeyFile(at, keyFile, cleanKey)
	}
	return "", nil
}

// ErrVariableNotSet is in the error for a key_env whose variable is missing.
var ErrVariableNotSet = errors.New("is not set")

func keyFromVariable(name string) (string, error) {
	value, set := os.LookupEnv(name)
	if !set {
		return "", ErrVariableNotSet
	}
	return cleanKey(value)
}

// readKeyFile returns what parse finds in the file that a table's key_file names.
func readKeyFile[T any](at place, keyFile string, parse func(text string) (T, error)) (found T, err error) {
	path := resolve(keyFile, filepath.Dir(at.file))
	content, err := ReadText(path)
	if err != nil {
		err = fmt.Errorf("cannot be read: %w", err)
	} else if found, err = parse(string(content)); err == nil {
		return found, nil
	}
	if usualPath.MatchString(keyFile) {
		return found, at.in("key_file").errorf("the file %s %w", path, err)
	}
	return found, at.in("key_file").errorf("the file %w; give its path, from the config file's folder, and not the key itself", err)
}

// PastedKey reads a key as [ReadText] reads a file, and drops the space around it. No error quotes it.
func PastedKey(r io.Reader) (string, error) {
	const maxMiB = 1
	text, err := readText(r, maxMiB)
	if err != nil {
		return "", err
	}
	key, err := cleanKey(strings.TrimPrefix(strings.TrimSpace(string(text)), "\ufeff"))
	if err != nil {
		return "", fmt.Errorf("the input %w", err)
	}
	return key, nil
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
