package config

import (
	"strings"

	"github.com/statefuld/statefuld/internal/baseurl"
)

// Server is the running statefuld that a file's [server] table names.
type Server struct {
	URL string // with no trailing slash, or "" if the file names no server
	Key string // "" if the table names none
	// OwnModels are the names and aliases of the file's own models, which need no server.
	OwnModels []string
}

// LoadServer reads only the [server] table of a config file, and its key. So an
// upstream whose key is missing does not stand in the way of the server.
func LoadServer(path string) (Server, error) {
	doc, err := decode(path)
	if err != nil || doc.Server == nil {
		return Server{}, err
	}
	at := place{file: path}.in("server").onlyTable()
	base, err := baseurl.Parse(doc.Server.URL)
	if err != nil {
		return Server{}, at.in("url").errorf("must be an http or https URL, such as https://statefuld.example.com/v1")
	}
	s := Server{URL: strings.TrimSuffix(base.String(), "/"), OwnModels: doc.modelNames()}
	s.Key, err = readKeyAlone(at, doc.Server.KeyEnv, doc.Server.KeyFile)
	return s, err
}
