// Package upstream makes one stateless model call: it sends a whole context to a
// Responses or Chat Completions endpoint, and reads back Responses events. It
// never repeats a call.
package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/wire"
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
	// Logger is told once of each kind of thing that cannot be sent. The default is silent.
	Logger *slog.Logger
}

// Error is a failure as a client is told of it. [errors.As] finds one in every
// error of a call, except where the caller's own context has ended.
type Error = wire.Error

// ErrProfile is wrapped by the error of [New] for a profile that does not exist
// or does not suit the API.
var ErrProfile = errors.New("no such profile")

// Client calls one upstream. It is safe for concurrent use.
type Client struct {
	opts     Options
	profile  profile.Profile
	endpoint *endpoint.Endpoint
	api      api.API

	mu      sync.Mutex
	dropped map[string]bool // the kinds of thing that have been logged as left out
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
	chosen, err := profile.Choose(cmp.Or(o.Profile, profile.Auto), base.Hostname(), kind.CanBeNative)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProfile, err)
	}
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))

	c := &Client{opts: o, profile: chosen, dropped: map[string]bool{}}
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

// logDropped logs each kind of thing that is left out of requests, once.
func (c *Client) logDropped(what string) {
	const maxKinds, maxName = 512, 100 // Clients choose the names, so both need a bound.
	what = strings.ToValidUTF8(what[:min(len(what), maxName)], "")
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.dropped[what] && len(c.dropped) < maxKinds {
		c.dropped[strings.Clone(what)] = true
		c.opts.Logger.Info("left out of requests from now on", "what", what, "profile", c.Profile())
	}
}
