package autostart

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/tomledit"
)

// A CodexEdit is what an install did to Codex's config.toml.
type CodexEdit struct {
	Path       string          `json:"path"`
	ProviderID string          `json:"provider_id"`
	Before     []byte          `json:"before"` // nil if there was no file
	After      []byte          `json:"after"`
	Keys       []tomledit.Path `json:"keys"`
}

// CodexSettings returns our settings, given the user's own.
type CodexSettings func(usual tomledit.Values) ([]tomledit.Setting, error)

// apply works out the edit of a file that has nothing of a recorded install in it.
func (e *CodexEdit) apply(content []byte, settingsFor CodexSettings) error {
	if content != nil {
		// Which keys an install writes depends on the file, so an unrecorded one may have written those of either.
		now, _ := tomledit.Parse(string(content)) // It is parsed again below.
		forNone, _ := settingsFor(nil)
		forThis, _ := settingsFor(now)
		e.Before = []byte(tomledit.Recover(string(content), pathsOf(slices.Concat(forNone, forThis))))
	}
	usual, err := tomledit.Parse(string(e.Before))
	if err != nil {
		return err
	}
	settings, err := settingsFor(usual)
	if err != nil {
		return err
	}
	after, err := tomledit.Apply(string(e.Before), settings)
	e.After, e.Keys = []byte(after), pathsOf(settings)
	return err
}

func pathsOf(settings []tomledit.Setting) (paths []tomledit.Path) {
	for _, s := range settings {
		paths = append(paths, s.Path)
	}
	return paths
}

// reverted returns the file as it should be without the edit.
func (e *CodexEdit) reverted() (file, error) {
	f, err := readFile(e.Path)
	if err != nil || f.content == nil {
		return f, err
	}
	if bytes.Equal(f.content, e.After) {
		return file{e.Path, e.Before}, nil
	}
	text, err := tomledit.Revert(string(f.content), string(e.Before), e.keysStillOurs(f.content))
	if err != nil {
		return f, fmt.Errorf("%s: %w; correct it and try again", e.Path, err)
	}
	return file{e.Path, []byte(text)}, nil
}

// keysStillOurs leaves out what the user has set for another provider. While Codex
// uses the service, a changed value is ours too: it is a choice among our models.
func (e *CodexEdit) keysStillOurs(content []byte) []tomledit.Path {
	if e.isInForce(content) {
		return e.Keys
	}
	now, _ := tomledit.Parse(string(content)) // Revert reports a file that is not valid.
	written, _ := tomledit.Parse(string(e.After))
	return slices.DeleteFunc(slices.Clone(e.Keys), func(path tomledit.Path) bool {
		if slices.Equal(path, e.provider()) && e.isKept(content, e.provider("auth")) {
			return false
		}
		return now.At(path...) != nil && !reflect.DeepEqual(now.At(path...), written.At(path...))
	})
}

func (e *CodexEdit) provider(keys ...string) tomledit.Path {
	return append(tomledit.Path{"model_providers", e.ProviderID}, keys...)
}

func (e *CodexEdit) isInForce(content []byte) bool {
	return e.isKept(content, tomledit.Path{"model_provider"}) && e.isKept(content, e.provider("base_url"))
}

// isKept reports whether a file still has the value that we wrote at a path.
func (e *CodexEdit) isKept(content []byte, path tomledit.Path) bool {
	now, err := tomledit.Parse(string(content))
	written, _ := tomledit.Parse(string(e.After))
	return err == nil && reflect.DeepEqual(now.At(path...), written.At(path...))
}

// InForce reports whether Codex's config still leads it to the service.
func (e *CodexEdit) InForce() bool {
	f, err := readFile(e.Path)
	return err == nil && e.isInForce(f.content)
}
