// Package upstream gets an answer from a stateless model: it sends a whole context to a
// Responses or Chat Completions endpoint, and reads back Responses events.
//
// [Client.Call] makes exactly one call. A [Plan] makes as many as one answer
// takes, by adapting a request that the upstream refuses. Neither repeats a call
// that the upstream has accepted.
package upstream

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/api"
	"github.com/statefuld/statefuld/upstream/internal/chat"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
	"github.com/statefuld/statefuld/upstream/internal/responses"
)

// Options configure a [Client]. The zero value of a field means its default.
type Options struct {
	// Chat says that the upstream speaks Chat Completions, and not Responses.
	Chat bool
	// Profile names what the upstream accepts. The default, "auto", goes by its host.
	Profile string
	// PassFields and DropFields amend the profile. Each is the name of a
	// request's field, or "object.member".
	PassFields, DropFields []string
	// SetFields is a JSON object whose members are added to every request, under
	// the upstream's names for them, unless the client gave that setting.
	SetFields []byte

	// Adapt names adaptations that apply from the start, for every client.
	Adapt []string
	// NoAutoAdapt makes a refusal final, where a [Plan] would adapt the request.
	NoAutoAdapt bool

	// Key is sent as a bearer token. Without it, the client's own key is passed on.
	Key string
	// Header is added to every request.
	Header http.Header

	// IdleTimeout is the silence after which a call fails. The default is 10 minutes.
	IdleTimeout time.Duration
	// MaxEventSize bounds one event from the upstream. The default is 128 MiB.
	MaxEventSize int64
	// CacheSize bounds the bytes of context that are kept ready to send again.
	// The default is 64 MiB.
	CacheSize int64
	// Logger is told once of each kind of thing that cannot be sent, and of
	// each adaptation that the upstream proves to need. The default is silent.
	Logger *slog.Logger
	// Advise, if set, words for that log the setting that makes an adaptation permanent.
	Advise func(*Error) string
}

// Error is a failure as a client is told of it. [errors.As] finds one in every
// error of a call, except where the caller's own context has ended.
type Error = wire.Error

// ErrProfile is wrapped by the error of [New] for a profile that does not exist
// or does not suit the API.
var ErrProfile = errors.New("no such profile")

// ErrAdaptation is wrapped by the error of [New] for an adaptation that does not
// exist or does not suit the profile.
var ErrAdaptation = errors.New("no such adaptation")

// Client calls one upstream. It is safe for concurrent use.
type Client struct {
	opts      Options
	profile   profile.Profile
	endpoint  *endpoint.Endpoint
	api       api.API
	native    bool // requests go as the client wrote them
	setFields rawjson.Object

	adapt     adapt.Set // applies from the start
	memory    *adapt.Memory
	hasWorked atomic.Bool // it has accepted a call

	logged onceLog
}

// New returns a client for the upstream at a base URL. A trailing slash, or a
// pasted /responses or /chat/completions, makes no difference; a query is kept.
func New(baseURL string, o Options) (*Client, error) {
	base, err := baseurl.Parse(baseURL)
	if err != nil {
		return nil, err
	}
	kind := responses.Kind
	if o.Chat {
		kind = chat.Kind
	}
	chosen, err := profile.Choose(cmp.Or(o.Profile, profile.Auto), base.Hostname(), kind.Name)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProfile, err)
	}
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))

	c := &Client{opts: o, profile: chosen, memory: adapt.NewMemory(), native: chosen.Native && kind.CanBeNative}
	if err := c.readRewrites(); err != nil {
		return nil, err
	}
	c.endpoint = endpoint.New(endpoint.Config{
		Base: base, Key: o.Key, Header: o.Header,
		IdleTimeout:  cmp.Or(o.IdleTimeout, 10*time.Minute),
		MaxEventSize: min(cmp.Or(o.MaxEventSize, 128<<20), math.MaxInt32),
	})
	c.api = kind.New(api.Config{Endpoint: c.endpoint, Profile: chosen, Lowering: lower.Options{
		Pass: slices.Clone(o.PassFields), Drop: slices.Clone(o.DropFields), CacheSize: cmp.Or(o.CacheSize, 64<<20), Dropped: c.logDropped,
	}})
	return c, nil
}

// Profile returns the name of the profile in use.
func (c *Client) Profile() string { return c.profile.Name }

// Scrub makes a message of the upstream's fit for a client: it removes the
// secrets that this client sends, and shortens it.
func (c *Client) Scrub(message string) string { return c.endpoint.Scrub(message) }

// Close releases the client's connections. Close every [Stream] first.
func (c *Client) Close() { c.endpoint.Close() }

// readRewrites checks what the operator wants done to every request.
func (c *Client) readRewrites() (err error) {
	if len(c.opts.SetFields) > 0 && !rawjson.IsObject(c.opts.SetFields) {
		return errors.New("the fields to set are not a JSON object")
	}
	c.setFields = rawjson.Value(bytes.Clone(c.opts.SetFields)).Object()
	if c.adapt, err = adapt.Parse(c.opts.Adapt); err != nil {
		return fmt.Errorf("%w: %w", ErrAdaptation, err)
	}
	if c.native && c.adapt.NeedsLowering() {
		if c.profileIsNamed() {
			return fmt.Errorf("%w: the profile %s sends requests as they are, so their messages cannot be rearranged", ErrAdaptation, c.profile.Name)
		}
		c.adapt = c.adapt.With(adapt.Step{Row: adapt.Plain})
	}
	return nil
}

func (c *Client) profileIsNamed() bool { return cmp.Or(c.opts.Profile, profile.Auto) != profile.Auto }
