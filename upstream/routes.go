package upstream

import (
	"fmt"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/report"
)

// Routes says which provider serves each model. See [NewRouter].
type Routes struct {
	Providers []Provider
	Models    []Model
	// CacheSize is as in [Options], for all the providers together. Their own
	// CacheSize is not used, and [Client.Reload] does not change this one.
	CacheSize int64
	// WindowDir, if set, is a folder that keeps for later processes the context windows that
	// refusals have named. See [Client.WindowOf]. [Client.Reload] does not change it.
	WindowDir string
}

// RoutesTo returns the routes that send every model to one upstream. That upstream
// gets each client's key, unless the options or the URL have credentials for it.
func RoutesTo(baseURL string, o Options) Routes {
	only := Provider{Name: report.OnlyUpstream, URL: baseURL, Options: o, Default: true}
	only.PassClientKey = !o.HasKey() && !o.NoClientKey && !baseurl.HasUser(withHTTPScheme(only))
	return Routes{Providers: []Provider{only}, CacheSize: o.CacheSize}
}

// passThrough reports whether the routes have nothing to choose or to add: there
// is one provider, and it gets every model under the client's name for it.
func (r Routes) passThrough() bool { return len(r.Providers) == 1 && len(r.Models) == 0 }

// Provider is one upstream.
type Provider struct {
	Name, URL string
	// Options are as for [New], but a provider with no Key gets no key at all.
	Options Options
	// PassClientKey gives this provider each client's own key. At most one has it.
	PassClientKey bool
	// Default gives this provider every model that is not listed. At most one has it.
	Default bool
}

// Model is a model as clients know it. All but Name and Provider may be left out.
type Model struct {
	Name, Provider string
	UpstreamModel  string // the provider's name for it, if that is not Name
	Aliases        []string
	// Fallback names the models to ask, in order, when this one is down or limited.
	// Their own fallbacks are not asked.
	Fallback []string

	// SetFields and Adapt add to those in the provider's [Options].
	SetFields []byte
	Adapt     []string

	// These are listed by [Client.Models]. Where they are not given, the provider's own list is asked.
	// MaxOutputTokens is also sent for a client that names no limit.
	Description                    string
	ContextWindow, MaxOutputTokens int
	// InputModalities that are only "text" apply the adaptation text_only from the start.
	InputModalities []string
	// Efforts apply the adaptation nearest_effort from the start.
	Efforts []string
	// NoToolSearch is listed as tool_search: false. It asks clients to send every tool, where they would let the model search for some.
	NoToolSearch bool
}

// RouteError says which part of some [Routes] is wrong.
type RouteError struct {
	Model bool   // it is in Models, and not in Providers
	Index int    // in that list
	Field string // the name of a field of the [Model], or of the [Provider] or its Options
	Err   error
}

func (e *RouteError) Error() string {
	list := "Providers"
	if e.Model {
		list = "Models"
	}
	return fmt.Sprintf("%s[%d].%s: %v", list, e.Index, e.Field, e.Err)
}

func (e *RouteError) Unwrap() error { return e.Err }
