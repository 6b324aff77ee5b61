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
	key, err := f.readOneKey(at, t.KeyEnv, t.KeyFile)
	f.Search = httpapi.Search{Service: strings.TrimSpace(t.Service), URL: strings.TrimSpace(t.URL), Key: key, AllowPrivate: trimmed(t.AllowPrivate)}
	return err
}
