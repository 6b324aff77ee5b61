// Package upstream gets an answer from a stateless model: it sends a whole context to a
// Responses, Chat Completions or Messages endpoint, and writes what comes back to a response.
//
// [Client.Ask] makes as many calls as one answer takes, by adapting a request that the
// upstream refuses, and by falling back to another model.
package upstream

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// Options configure a [Client]. The zero value of a field means its default.
type Options struct {
	// API is what the upstream speaks: "responses" (the default), "chat", "messages", or
	// "websocket" for one that keeps state itself, such as another statefuld.
	API string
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
	// NoAutoAdapt makes a refusal final, where [Client.Ask] would adapt the request.
	NoAutoAdapt bool

	// Key is sent where the API has its key. Without it, the client's own key is passed on,
	// unless the URL has a user and password. Those go as Basic if Key leaves room for that.
	Key string
	// Keys are used beside Key, or in its place. With several, each thread stays on one
	// of them, and a key that is spent, limited or refused rests while the others go on.
	Keys []string
	// KeyCommand gives a token in place of Key. It is run again after its Lifetime, or when the token is refused.
	KeyCommand KeyCommand
	// NoClientKey keeps the client's key back although there is no Key. The upstream's
	// refusals and limits are then the operator's, and not each client's.
	NoClientKey bool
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
	// It is also asked which setting holds a key that is refused, or a URL that leads back to
	// the caller. The error's Param is then "Key", "Header" or "URL".
	Advise func(*Error) string
}

// AllKeys returns Key and Keys, each once.
func (o Options) AllKeys() (all []string) {
	for _, key := range append([]string{o.Key}, o.Keys...) {
		if key != "" && !slices.Contains(all, key) {
			all = append(all, key)
		}
	}
	return all
}

// HasKey reports whether there is a Key, or something in its place.
func (o Options) HasKey() bool { return len(o.AllKeys()) > 0 || len(o.KeyCommand.Args) > 0 }

// Error is a failure as a client is told of it. [errors.As] finds one in every
// error of a call, except where the caller's own context has ended.
type Error = wire.Error

// ErrProfile is wrapped by the error of [New] for a profile that does not exist
// or does not suit the API.
var ErrProfile = errors.New("no such profile")

// ErrAdaptation is wrapped by the error of [New] for an adaptation that does not
// exist or does not suit the profile.
var ErrAdaptation = errors.New("no such adaptation")

// Client calls the providers of some [Routes]. It is safe for concurrent use.
type Client struct {
	table   atomic.Pointer[table]
	cache   *lower.Cache
	windows *window.Named
	outage  outage         // zero for the usual one
	drains  sync.WaitGroup // the goroutines that read finished replies to their end

	commands     sync.WaitGroup // the goroutines that run key commands
	commandsLife context.Context
	stopCommands func()

	reloading sync.Mutex
}

// New returns a client for the upstream at a base URL. A trailing slash, or a
// pasted /responses, /chat/completions or /messages, makes no difference; a query is kept.
func New(baseURL string, o Options) (*Client, error) {
	c, err := NewRouter(RoutesTo(baseURL, o))
	return c, errors.Unwrap(err) // The caller wrote no routes, so a place in them would say nothing.
}

// NewRouter returns a client that sends each request to the provider of its model.
// A thread can change provider at any turn. The error is a [*RouteError].
func NewRouter(r Routes) (*Client, error) {
	c := &Client{cache: lower.NewCache(cmp.Or(r.CacheSize, 64<<20)), windows: window.NewNamed(r.WindowDir)}
	c.commandsLife, c.stopCommands = context.WithCancel(context.Background())
	c.table.Store(&table{})
	if err := c.Reload(r); err != nil {
		return nil, err
	}
	return c, nil
}

// Reload replaces the client's routes. Requests that have begun go on with the old
// ones, which also stay in force after an error.
func (c *Client) Reload(r Routes) error {
	c.reloading.Lock()
	defer c.reloading.Unlock()
	old := c.table.Load()
	t, err := c.newTable(r, old)
	if err != nil {
		return err
	}
	c.table.Store(t)
	for _, p := range old.providers {
		if !slices.Contains(t.providers, p) {
			p.close()
		}
	}
	return nil
}

// Profile returns the name of the default provider's profile, or "" if there is no such provider.
func (c *Client) Profile() string {
	if p := c.table.Load().catchAll; p != nil {
		return p.profile.Name
	}
	return ""
}

// Scrub makes a message of an upstream's fit for a client: it removes the
// secrets that this client sends, and shortens it.
func (c *Client) Scrub(message string) string {
	for _, p := range c.table.Load().providers {
		message = p.endpoint.Scrub(message)
	}
	return message
}

// Close releases the client's connections. Every request must have returned.
func (c *Client) Close() {
	c.stopCommands()
	c.commands.Wait()
	c.drains.Wait()
	for _, p := range c.table.Load().providers {
		p.close()
	}
}
