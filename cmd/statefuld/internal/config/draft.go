package config

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/upstream"
)

// This file says what statefuld init changes in a config file. edit.go changes the text, and save.go writes it.

// An Upstream is an [[upstream]] table, with its key and its own names for its models.
type Upstream struct {
	Name, URL, API, Profile, Key string
	Header                       http.Header // PutUpstream does not write it
	Models                       []string
}

// HasUpstream reports whether the file has any [[upstream]].
func (d *Draft) HasUpstream() bool { return len(d.doc.Upstreams) > 0 }

// HasSearch reports whether the file has a [search] table.
func (d *Draft) HasSearch() bool { return d.doc.Search != nil }

// FindUpstream returns the file's upstream at a URL. Its key is "" if that cannot be read.
func (d *Draft) FindUpstream(url string) (Upstream, bool) {
	i := d.upstreamAt(url)
	if i < 0 {
		return Upstream{}, false
	}
	t := d.doc.Upstreams[i]
	u := Upstream{
		Name: strings.TrimSpace(t.Name), URL: strings.TrimSpace(t.URL), API: t.api(),
		Profile: strings.TrimSpace(t.Profile),
	}
	if keys := d.savedKeys(t); len(keys) > 0 {
		u.Key = keys[0]
	}
	u.Header, _ = headerOf(place{}.in("headers"), t.Headers) // Load reports a mistake in them.
	for _, m := range d.doc.Models {
		if strings.TrimSpace(m.Upstream) == u.Name {
			u.Models = append(u.Models, strings.TrimSpace(cmp.Or(m.UpstreamModel, m.Name)))
		}
	}
	return u, true
}

func (d *Draft) upstreamAt(url string) int {
	return slices.IndexFunc(d.doc.Upstreams, func(t upstreamTable) bool { return sameBase(t.URL, url) })
}

// sameBase reports whether two URLs name one endpoint. People give one with and without its /v1.
func sameBase(a, b string) bool {
	base := func(raw string) string {
		u, err := baseurl.Parse(raw)
		if err != nil {
			return raw
		}
		return u.Scheme + "://" + strings.ToLower(u.Host) + strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/v1") + "?" + u.RawQuery
	}
	return base(a) == base(b)
}

// PutUpstream adds an upstream, or gives the one at its URL the key and the models that it lacks.
// It returns the names of the models that it has added. A name that is taken gets the upstream's before it.
func (d *Draft) PutUpstream(u Upstream) (added []string, err error) {
	old, exists := d.FindUpstream(u.URL)
	if exists {
		u.Name, err = old.Name, d.renewUpstreamKey(d.upstreamAt(u.URL), u.Key)
	} else {
		u.Name = unused(u.Name, func(name string) bool {
			return slices.ContainsFunc(d.doc.Upstreams, func(t upstreamTable) bool { return strings.TrimSpace(t.Name) == name })
		})
		err = d.addTable("[[upstream]]", "name", u.Name, "url", u.URL, "api", u.API, "profile", u.Profile, "key_file", d.newKeyFile(u.Name, u.Key))
	}
	if err != nil {
		return nil, err
	}
	routes := upstream.Routes{Providers: []upstream.Provider{{Name: u.Name, URL: u.URL}}}
	for _, model := range u.Models {
		if slices.Contains(old.Models, model) {
			continue
		}
		name, upstreamModel := model, ""
		if d.hasModel(name) {
			name, upstreamModel = unused(u.Name+"/"+model, d.hasModel), model
		}
		if err := d.addTable("[[model]]", "name", name, "upstream", u.Name, "upstream_model", upstreamModel); err != nil {
			return nil, err
		}
		added, old.Models = append(added, name), append(old.Models, model)
		routes.Models = append(routes.Models, upstream.Model{Name: name, Provider: u.Name})
	}
	if mistake := CheckRoutes(routes); mistake != nil {
		return nil, fmt.Errorf("the config file could not hold this provider: %w", mistake.Err)
	}
	return added, nil
}

func (d *Draft) hasModel(name string) bool { return slices.Contains(d.doc.modelNames(), name) }

func (d *Draft) renewUpstreamKey(i int, key string) error {
	t := d.doc.Upstreams[i]
	header, _ := headerOf(place{}.in("headers"), t.Headers) // Load reports a mistake in them.
	if key != "" && (t.PassClientKey || header.Get("Authorization") != "" && t.api() != "messages") {
		return fmt.Errorf("%s: the upstream %s gets its key from pass_client_key or headers; remove that setting to save a key", d.path, t.Name)
	}
	switch saved := d.savedKeys(t); {
	case key == "" || slices.Contains(saved, key):
		return nil
	case len(saved) > 1:
		return fmt.Errorf("%s: the upstream %s has several keys; add or replace one in its key_file by hand", d.path, t.Name)
	case t.KeyCommand != nil:
		return fmt.Errorf("%s: the upstream %s gets its key from key_command; remove that setting to save a key", d.path, t.Name)
	}
	return d.renewKey(table{"upstream", i}, t.Name, t.KeyEnv, t.KeyFile, key)
}

// savedKeys returns those of an upstream's keys that can be read.
func (d *Draft) savedKeys(t upstreamTable) []string {
	var o upstream.Options
	t.KeyEnv, t.KeyFile = strings.TrimSpace(t.KeyEnv), strings.TrimSpace(t.KeyFile)
	_ = (&File{KeyVariables: map[string]bool{}}).readUpstreamKeys(place{file: d.path}.in("key"), t, &o) // A key that is lost is one to renew.
	return o.AllKeys()
}

// ServerURL returns the URL of the [server] table, or "" if there is none.
func (d *Draft) ServerURL() string {
	if d.doc.Server == nil {
		return ""
	}
	return strings.TrimSpace(d.doc.Server.URL)
}

// ServerKey returns the key that the file has for a server, or "".
func (d *Draft) ServerKey(url string) string {
	if t := d.doc.Server; t != nil && sameBase(t.URL, url) {
		return d.savedKey(t.KeyEnv, t.KeyFile)
	}
	return ""
}

// PutServer names the team's server, in place of any other.
func (d *Draft) PutServer(url, key string) error {
	at := table{name: "server"}
	switch t := d.doc.Server; {
	case t == nil:
		return d.addTable("[server]", "url", url, "key_file", d.newKeyFile(at.name, key))
	case sameBase(t.URL, url):
		return d.renewKey(at, at.name, t.KeyEnv, t.KeyFile, key)
	}
	// One server's key must not go to another.
	return d.set(at, "url", url, "key_env", "", "key_file", d.newKeyFile(at.name, key))
}

// PutSearch names the search service, in place of any other.
func (d *Draft) PutSearch(service, url, key string) error {
	at := table{name: "search"}
	switch t := d.doc.Search; {
	case t == nil:
		return d.addTable("[search]", "service", service, "url", url, "key_file", d.newKeyFile(service, key))
	case strings.EqualFold(strings.TrimSpace(t.Service), service) && sameBase(t.URL, url):
		return d.renewKey(at, service, t.KeyEnv, t.KeyFile, key)
	}
	return d.set(at, "service", service, "url", url, "key_env", "", "key_file", d.newKeyFile(service, key))
}

func (d *Draft) savedKey(keyEnv, keyFile string) string {
	key, _ := readKeyAlone(place{file: d.path}.in("key"), keyEnv, keyFile) // A key that is lost is one to renew.
	return key
}

// renewKey puts a key where a table looks for it. A key of "" changes nothing.
func (d *Draft) renewKey(at table, owner, keyEnv, keyFile, key string) error {
	switch {
	case key == "" || key == d.savedKey(keyEnv, keyFile):
	case keyEnv != "":
		return fmt.Errorf("%s: the key of %s comes from the variable that its key_env names; set that variable, or remove key_env to save a key", d.path, owner)
	case keyFile == "":
		return d.set(at, "key_file", d.newKeyFile(owner, key))
	default:
		d.keys[resolve(strings.TrimSpace(keyFile), filepath.Dir(d.path))] = key
	}
	return nil
}

// newKeyFile returns the key_file that will hold a key, or "" if there is no key.
func (d *Draft) newKeyFile(owner, key string) string {
	if key == "" {
		return ""
	}
	path := func(name string) string { return resolve(name+".key", filepath.Dir(d.path)) }
	name := unused("keys/"+notInFileName.ReplaceAllString(owner, "-"), func(name string) bool {
		_, err := os.Lstat(path(name))
		return err == nil || d.keys[path(name)] != "" || strings.Contains(d.text, name+".key")
	})
	d.keys[path(name)] = key
	return name + ".key"
}

// unused returns a name, with a number after it if it is taken.
func unused(name string, isTaken func(string) bool) string {
	free := name
	for n := 2; isTaken(free); n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	return free
}

var notInFileName = regexp.MustCompile(`[^\w.-]+`)
