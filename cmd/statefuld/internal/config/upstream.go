package config

import (
	"net/http"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/upstream"
)

// addUpstream reads an [[upstream]].
func (f *File) addUpstream(t table) error {
	var p upstream.Provider
	var source keySource
	err := t.read([]setting{
		{"name", text(&p.Name)},
		{"url", text(&p.URL)},
		{"api", text(&p.Options.API)},
		{"profile", text(&p.Options.Profile)},
		{"key_env", text(&source.variable)},
		{"key_file", text(&source.file)},
		{"pass_client_key", boolean(&p.PassClientKey)},
		{"headers", innerTable(`{ X-Title = "statefuld" }`)},
		{"pass_fields", fieldNames(&p.Options.PassFields)},
		{"drop_fields", fieldNames(&p.Options.DropFields)},
		{"set_fields", fieldValues(&p.Options.SetFields)},
		{"adapt", list(&p.Options.Adapt)},
		{"default", boolean(&p.Default)},
	}, "name", "url")
	if err != nil {
		return err
	}
	if p.Options.API == "" || p.Options.API == "auto" {
		p.Options.API = baseurl.NamedAPI(p.URL)
	}
	for _, field := range p.Options.DropFields {
		if slices.Contains(p.Options.PassFields, field) {
			return t.errorf("drop_fields", "pass_fields names %q too", field)
		}
	}
	if p.Options.Header, err = readHeaders(t.inner("headers")); err != nil {
		return err
	}
	if err := checkOneKey(t, p); err != nil {
		return err
	}
	if p.Options.Key, err = source.read(t); err != nil {
		return err
	}
	if source.variable != "" {
		f.KeyVariables[source.variable] = true
	}
	if key := secretSetting(t, p); key != "" && f.SecretAt == "" {
		f.SecretAt = t.place(key)
	}
	if p.PassClientKey {
		f.PassClientKeyAt = t.place("pass_client_key")
	}
	f.Routes.Providers = append(f.Routes.Providers, p)
	return nil
}

// transportHeaders are written by net/http, which would ignore the file's.
var transportHeaders = []string{"Content-Length", "Transfer-Encoding", "Trailer"}

func readHeaders(t table) (http.Header, error) {
	header := http.Header{}
	for _, name := range t.keys() {
		var value string
		switch err := text(&value)(t.values[name]); {
		case !httpguts.ValidHeaderFieldName(name): // not quoted, as it may be a whole line with a key in it
			return nil, t.errorf("", `has a name that no header can have; write each as Name = "value"`)
		case err != nil:
			return nil, t.errorf(name, "%w", err)
		case header.Get(name) != "":
			return nil, t.errorf(name, "is given twice; the case of a header's name makes no difference")
		case slices.Contains(transportHeaders, http.CanonicalHeaderKey(name)):
			return nil, t.errorf(name, "cannot be set, as it follows from the request")
		}
		header.Set(name, value)
	}
	return header, nil
}

// secretSetting returns a key of the table that holds or names a secret, or "".
func secretSetting(t table, p upstream.Provider) string {
	switch {
	case t.has("key_env"):
		return "key_env"
	case t.has("key_file"):
		return "key_file"
	case URLHasSecret(p.URL):
		return "url"
	case slices.ContainsFunc(t.inner("headers").keys(), baseurl.IsCredential):
		return "headers"
	}
	return ""
}
