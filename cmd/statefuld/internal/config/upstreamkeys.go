package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/statefuld/statefuld/upstream"
)

// maxUpstreamKeys bounds a pool, and so the calls that one turn can make.
const maxUpstreamKeys = 256

// readUpstreamKeys gives an upstream the key, the keys or the command that its table names.
func (f *File) readUpstreamKeys(at place, t upstreamTable, o *upstream.Options) (err error) {
	switch {
	case t.KeyCommand != nil:
		o.KeyCommand, err = keyCommandOf(at, t)
	case t.KeyLifetime != "":
		err = at.in("key_lifetime").errorf("is for the token of a key_command, and this upstream has none")
	case t.KeyFile != "":
		var keys []string
		if keys, err = readKeyFile(at, t.KeyFile, keysIn); len(keys) == 1 {
			o.Key = keys[0]
		} else {
			o.Keys = keys
		}
	default:
		o.Key, err = f.readKey(at, t.KeyEnv, "")
	}
	return err
}

var keyComment = regexp.MustCompile(`(^|\s)#.*`)

// keysIn reads a key from each line that is not blank or a comment. No error quotes a line.
func keysIn(text string) (keys []string, err error) {
	if key, err := cleanKey(text); err == nil && len(key) > 1 && key[0] == '#' {
		return []string{key}, nil // A file that has nothing else holds a key, whatever that starts with.
	}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimPrefix(line, "\ufeff") // Files that were joined have one each.
		if line = strings.TrimSpace(keyComment.ReplaceAllString(line, "")); line == "" {
			continue
		}
		key, err := cleanKey(line)
		if err != nil {
			return nil, fmt.Errorf("must hold only keys, each one word of ASCII on a line of its own, and line %d does not", i+1)
		}
		if keys = append(keys, key); len(keys) > maxUpstreamKeys {
			return nil, fmt.Errorf("has more than %d keys", maxUpstreamKeys)
		}
	}
	if keys == nil {
		return nil, errors.New("is empty")
	}
	return upstream.Options{Keys: keys}.AllKeys(), nil
}

// keyCommandOf has the command run in the config file's folder, so that it means the same wherever statefuld is started.
func keyCommandOf(at place, t upstreamTable) (c upstream.KeyCommand, err error) {
	if len(t.KeyCommand) == 0 {
		return c, at.in("key_command").errorf(`names no program; write it as ["program", "argument"]`)
	}
	if c.Dir, err = filepath.Abs(filepath.Dir(at.file)); err != nil {
		return c, at.in("key_command").errorf("has no folder to run in: %w", err)
	}
	program := strings.TrimSpace(t.KeyCommand[0])
	if filepath.Base(program) != program {
		program = resolve(program, c.Dir)
	}
	c.Args = append([]string{program}, t.KeyCommand[1:]...)
	if t.KeyLifetime != "" {
		if c.Lifetime, err = time.ParseDuration(strings.TrimSpace(t.KeyLifetime)); err != nil || c.Lifetime <= 0 {
			return c, at.in("key_lifetime").errorf(`must be a length of time above zero, such as "90s" or "30m"`)
		}
	}
	return c, nil
}
