package config

import (
	"strings"

	"github.com/statefuld/statefuld/httpapi"
)

// addSearch reads the [search] table, if the file has one.
func (f *File) addSearch(at place, t *searchTable) error {
	if t == nil {
		return nil
	}
	if t.KeyEnv != "" && t.KeyFile != "" {
		return at.in("key_env").errorf("cannot be combined with key_file; give one of them")
	}
	key, err := f.readKey(at, strings.TrimSpace(t.KeyEnv), strings.TrimSpace(t.KeyFile))
	f.Search = httpapi.Search{Service: strings.TrimSpace(t.Service), URL: strings.TrimSpace(t.URL), Key: key, AllowPrivate: trimmed(t.AllowPrivate)}
	return err
}
