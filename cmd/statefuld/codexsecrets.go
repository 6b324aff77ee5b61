package main

import (
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/upstream"
)

// secrets returns all the secrets that statefuld has been given. Those that this run
// does not use count too, such as the config file's when there is a --server.
func (c *codexCmd) secrets(flags *serveCmd, routes upstream.Routes) launch.Secrets {
	defaultPath, _ := defaultConfig() // There may be none.
	s := launch.Secrets{Variables: slices.AppendSeq([]string{keyVariable}, maps.Keys(flags.keyVariables))}
	for _, path := range []string{os.Getenv(variableOf("config")), defaultPath} {
		s.Variables = append(s.Variables, config.KeyVariablesIn(strings.TrimSpace(path))...)
	}
	for _, name := range append([]string{serverKeyVariable, variableOf("upstream-key"), variableOf("api-key"), variableOf("search-key")}, s.Variables...) {
		s.Values = append(s.Values, strings.TrimSpace(os.Getenv(name)))
	}
	for _, address := range []string{os.Getenv(variableOf("upstream")), os.Getenv(variableOf("store")), os.Getenv(variableOf("search-url")), flags.search.URL} {
		s.Values = append(s.Values, secretsInURL(address)...)
	}
	s.Values = append(s.Values, flags.search.Key)
	header, _ := parseHeaders(c.UpstreamHeader) // A run that uses them has checked them.
	s.Values = append(s.Values, credentialsIn(header)...)
	for _, p := range routes.Providers {
		s.Values = append(s.Values, p.Options.AllKeys()...)
		s.Values = append(s.Values, secretsInURL(p.URL)...)
		s.Values = append(s.Values, credentialsIn(p.Options.Header)...)
	}
	return s
}

// secretsInURL returns a URL's password and keys, and the whole of a URL that has any.
func secretsInURL(address string) []string {
	address = strings.TrimSpace(address)
	u, err := url.Parse(address)
	if err != nil || !baseurl.HasSecret(u) {
		return nil
	}
	password, _ := u.User.Password()
	return append(credentialsIn(http.Header(u.Query())), address, password)
}

// credentialsIn returns the values of the headers that are named like keys, without a scheme such as Bearer.
func credentialsIn(header http.Header) (found []string) {
	for name, values := range header {
		for _, value := range values {
			if words := strings.Fields(value); len(words) > 0 && baseurl.IsCredential(name) {
				found = append(found, words[len(words)-1])
			}
		}
	}
	return found
}
