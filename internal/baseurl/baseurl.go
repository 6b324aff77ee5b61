// Package baseurl reads the base URL of a model endpoint as people paste it, and
// knows which parts of it are secret.
package baseurl

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// routes are the ends of a URL that belong to an API, and not to the base.
var routes = []struct{ path, api string }{
	{"/responses", "responses"}, {"/chat/completions", "chat"}, {"/messages", "messages"},
}

// cutRoute returns a URL's path without its route, and the API of that route, if it has one.
func cutRoute(u *url.URL) (base, api string) {
	path := strings.TrimRight(u.EscapedPath(), "/")
	for _, route := range routes {
		if base, found := strings.CutSuffix(path, route.path); found {
			return strings.TrimRight(base, "/"), route.api
		}
	}
	return path, ""
}

// NamedAPI returns the API whose route a URL ends in, or "" if there is none.
func NamedAPI(raw string) string {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil {
		return ""
	}
	_, api := cutRoute(u)
	return api
}

// Parse cuts a trailing slash and the route of any API, and keeps a
// query. Its error never quotes the URL, which may hold a key.
func Parse(raw string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil && strings.Contains(raw, "@") {
		return nil, errors.New("not a valid URL; in a user or password, write / as %2F, ? as %3F, # as %23 and % as %25")
	}
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("not an http or https URL, such as https://api.deepseek.com")
	}
	path, _ := cutRoute(u)
	u.Path, u.RawPath, u.Fragment = "/", "", ""
	return u.JoinPath(path), nil
}

var credentialName = regexp.MustCompile(`(?i)auth|key|token|secret|^sig$|^code$`)

// IsCredential reports whether a query parameter or a header looks as if it held a key.
func IsCredential(name string) bool { return credentialName.MatchString(name) }

// HasSecret reports whether a URL has a user, or what looks like a key in its query.
func HasSecret(u *url.URL) bool {
	return u.User != nil || slices.ContainsFunc(slices.Collect(maps.Keys(u.Query())), IsCredential)
}

// HasUser reports whether a URL has credentials that are sent as Basic.
func HasUser(raw string) bool {
	u, err := Parse(raw)
	return err == nil && u.User != nil
}

// Redacted returns the URL with the word SECRET in place of each credential.
func Redacted(u *url.URL) string {
	shown, query := *u, u.Query()
	if shown.User != nil {
		shown.User = url.User("SECRET")
	}
	for name := range query {
		if IsCredential(name) {
			query.Set(name, "SECRET")
		}
	}
	shown.RawQuery = query.Encode()
	if shown.Path == "/" {
		shown.Path = ""
	}
	return shown.String()
}

// Port returns the port of an http or https URL, which may be its scheme's default.
func Port(u *url.URL) string {
	return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
}
