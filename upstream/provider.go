package upstream

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/chat"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/keys"
	"github.com/statefuld/statefuld/upstream/internal/link"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/messages"
	"github.com/statefuld/statefuld/upstream/internal/profile"
	"github.com/statefuld/statefuld/upstream/internal/responses"
)

// kinds are the APIs that a provider can speak.
var kinds = []endpoint.Kind{responses.Kind, chat.Kind, messages.Kind, link.Kind}

// A provider is one upstream, with all that has been learned about it.
type provider struct {
	Provider
	kind     endpoint.Kind
	profile  profile.Profile
	endpoint *endpoint.Endpoint
	api      endpoint.API
	logger   *slog.Logger
	marks    marks

	usesClientsKey bool // calls are made on each client's account, and not the operator's

	// At most one of onlyKey, pool and tokens is set.
	onlyKey      string
	pool         keys.Pool
	tokens       *keys.Tokens
	movedThreads *lru.Cache[threadDigest, struct{}] // those whose reasoning a key of the pool has refused

	setFields rawjson.Object
	adapt     adapt.Set // applies from the start

	memory    *adapt.Memory
	cooldowns *cooldowns
	listings  *listings

	contextWatch *contextWatch
	hasWorked    atomic.Bool // it has accepted a call
	endings      endings
	condition    condition
	logged       onceLog
}

func (c *Client) newProvider(config Provider, marks marks) (*provider, *RouteError) {
	o := config.Options
	base, kind, mistake := locate(config)
	if mistake != nil {
		return nil, mistake
	}
	logger := report.Logger(o.Logger).With("upstream", config.Name)
	p := &provider{Provider: config, kind: kind, marks: marks, logger: logger, memory: adapt.NewMemory(), cooldowns: newCooldowns(), listings: newListings()}
	if mistake = p.chooseProfile(base.Hostname()); mistake != nil {
		return nil, mistake
	}
	if p.setFields, p.adapt, mistake = p.withRewrites(o.SetFields, o.Adapt); mistake != nil {
		return nil, mistake
	}
	p.chooseCredentials(base)
	p.endpoint = endpoint.New(endpoint.Config{
		Base: base, Keys: o.AllKeys(), Header: o.Header, Drains: &c.drains, PassesClientsKey: p.usesClientsKey,
		IdleTimeout:  cmp.Or(o.IdleTimeout, 10*time.Minute),
		MaxEventSize: min(cmp.Or(o.MaxEventSize, 128<<20), math.MaxInt32),
	})
	c.setUpKeys(p)
	p.contextWatch = newContextWatch(p)
	p.api = p.kind.New(endpoint.APIConfig{Endpoint: p.endpoint, Profile: p.profile, MarksOrigin: !marks.verbatim, Lowering: lower.Options{
		Pass: slices.Clone(o.PassFields), Drop: slices.Clone(o.DropFields), Origin: []string{marks.origin, marks.host}, Cache: c.cache,
	}})
	return p, nil
}

// locate returns a provider's base URL, and the API that it speaks.
func locate(config Provider) (*url.URL, endpoint.Kind, *RouteError) {
	base, err := baseurl.Parse(withHTTPScheme(config))
	if err != nil {
		return nil, endpoint.Kind{}, &RouteError{Field: "URL", Err: err}
	}
	kind, err := kindOf(config.Options)
	if err != nil {
		return nil, endpoint.Kind{}, &RouteError{Field: "API", Err: err}
	}
	if kind.Base != nil {
		base = kind.Base(base)
	}
	return base, kind, nil
}

// withHTTPScheme lets the URL of a link start with ws:// or wss://, as people will write it.
func withHTTPScheme(config Provider) string {
	if config.Options.API != string(profile.WebSocket) {
		return config.URL
	}
	return socketScheme.ReplaceAllString(config.URL, "http$1://")
}

var socketScheme = regexp.MustCompile(`(?i)^\s*ws(s?)://`)

// errNotOnLink refuses a setting that would otherwise be ignored.
var errNotOnLink = errors.New("a link passes requests on as they are; give this setting to the far side")

func (p *provider) chooseProfile(host string) *RouteError {
	name, api := cmp.Or(p.Options.Profile, profile.Auto), p.kind.Name
	if p.kind.KeepsState {
		switch {
		case p.profileIsNamed():
			return mistakeIn("Profile", "%w: %w", ErrProfile, errNotOnLink)
		case len(p.Options.PassFields) > 0:
			return mistakeIn("PassFields", "no field needs passing: %w", errNotOnLink)
		case len(p.Options.DropFields) > 0:
			return mistakeIn("DropFields", "no field can be dropped: %w", errNotOnLink)
		}
		host, api = "", profile.Responses // That gives the native profile, which changes nothing.
	}
	var err error
	if p.profile, err = profile.Choose(name, host, api); err != nil {
		return mistakeIn("Profile", "%w: %w", ErrProfile, err)
	}
	return nil
}

// close releases the connections that no call is using.
func (p *provider) close() {
	p.endpoint.CloseIdle()
	if closer, ok := p.api.(endpoint.Closer); ok {
		closer.Close()
	}
}

func kindOf(o Options) (endpoint.Kind, error) {
	name := cmp.Or(profile.API(o.API), profile.Responses)
	var names []string
	for _, kind := range kinds {
		if kind.Name == name {
			return kind, nil
		}
		names = append(names, string(kind.Name))
	}
	return endpoint.Kind{}, fmt.Errorf("%q is none of %s", name, strings.Join(names, ", "))
}

// withRewrites returns what is done to every request of the provider, with some more.
func (p *provider) withRewrites(setFields []byte, adaptations []string) (rawjson.Object, adapt.Set, *RouteError) {
	if len(setFields) > 0 && !rawjson.IsObject(setFields) {
		return nil, nil, mistakeIn("SetFields", "the fields to set are not a JSON object")
	}
	steps, err := adapt.Parse(adaptations)
	if err != nil {
		return nil, nil, mistakeIn("Adapt", "%w: %w", ErrAdaptation, err)
	}
	if p.kind.KeepsState && len(steps) > 0 {
		return nil, nil, mistakeIn("Adapt", "%w: %w", ErrAdaptation, errNotOnLink)
	}
	if p.kind.KeepsState && len(rawjson.Value(setFields).Object()) > 0 {
		return nil, nil, mistakeIn("SetFields", "no field can be set: %w", errNotOnLink)
	}
	if p.isNative() && steps.NeedsLowering() {
		if p.profileIsNamed() {
			return nil, nil, mistakeIn("Adapt", "%w: the profile %s sends requests as they are, so their messages cannot be rearranged", ErrAdaptation, p.profile.Name)
		}
		steps = steps.With(adapt.Step{Rule: adapt.Plain})
	}
	return p.setFields.With(rawjson.Value(bytes.Clone(setFields)).Object()...), p.adapt.With(steps...), nil
}

// isNative reports whether requests go as the client wrote them.
func (p *provider) isNative() bool { return p.profile.Native && p.kind.CanBeNative }

func (p *provider) profileIsNamed() bool {
	return cmp.Or(p.Options.Profile, profile.Auto) != profile.Auto
}

func (p *provider) isConfiguredAs(other Provider) bool {
	own := p.Provider
	own.Options.Advise, other.Options.Advise = nil, nil // Two functions are never equal.
	return reflect.DeepEqual(own, other)
}
