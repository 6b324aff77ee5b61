package config

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/upstream"
)

func (f *File) addUpstream(at place, t upstreamTable) (err error) {
	for _, text := range []*string{&t.Name, &t.URL, &t.API, &t.Profile, &t.KeyEnv, &t.KeyFile} {
		*text = strings.TrimSpace(*text)
	}
	o := upstream.Options{API: t.api(), Profile: t.Profile, PassFields: trimmed(t.PassFields), DropFields: trimmed(t.DropFields), Adapt: trimmed(t.Adapt)}
	if o.SetFields, err = fieldsAsJSON(at.in("set_fields"), t.SetFields); err != nil {
		return err
	}
	if o.Header, err = headerOf(at.in("headers"), t.Headers); err != nil {
		return err
	}
	if err := cmp.Or(checkFieldNames(at, o), checkOneKey(at, t, o)); err != nil {
		return err
	}
	if err := f.readUpstreamKeys(at, t, &o); err != nil {
		return err
	}
	if key := t.secretSetting(); key != "" && f.SecretAt == "" {
		f.SecretAt = at.in(key).String()
	}
	if t.PassClientKey {
		f.PassClientKeyAt = at.in("pass_client_key").String()
	}
	f.Routes.Providers = append(f.Routes.Providers, upstream.Provider{Name: t.Name, URL: t.URL, Options: o, PassClientKey: t.PassClientKey, Default: t.Default})
	return nil
}

// api returns the API that the table or its URL names, or "".
func (t upstreamTable) api() string {
	if api := strings.TrimSpace(t.API); api != "" && api != "auto" {
		return api
	}
	return baseurl.NamedAPI(t.URL)
}

// transportHeaders are written by net/http, which would ignore the file's.
var transportHeaders = []string{"Content-Length", "Transfer-Encoding", "Trailer"}

func headerOf(at place, headers map[string]string) (http.Header, error) {
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		switch {
		case header.Get(name) != "":
			return nil, at.in(name).errorf("is given twice; the case of a header's name makes no difference")
		case slices.Contains(transportHeaders, http.CanonicalHeaderKey(name)):
			return nil, at.in(name).errorf("cannot be set, as it follows from the request")
		}
		header.Set(name, strings.TrimSpace(headers[name]))
	}
	return header, nil
}

// secretSetting returns a key of the table that holds or names a secret, or "".
func (t upstreamTable) secretSetting() string {
	switch {
	case t.KeyEnv != "":
		return "key_env"
	case t.KeyFile != "":
		return "key_file"
	case t.KeyCommand != nil:
		return "key_command"
	case URLHasSecret(t.URL):
		return "url"
	case slices.ContainsFunc(slices.Collect(maps.Keys(t.Headers)), baseurl.IsCredential):
		return "headers"
	}
	return ""
}
