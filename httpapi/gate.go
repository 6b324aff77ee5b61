package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/ws"
)

// Key is a key that clients may use.
type Key struct {
	// Name, if set, is what the key's data belongs to, so that the secret can be
	// replaced. It appears in logs and metrics. Keys with one name share their data.
	Name   string
	Secret string
	// Digest stands in for Secret in a key that has a Name. It is what "statefuld key add" keeps of a key.
	Digest [sha256.Size]byte
}

// A caller is who was let in.
type caller struct {
	tenant, keyName string
	hasOurKey       bool // its key is one of [Options.Keys], and not one for a provider
}

// headerForUpstream returns a request's header as an upstream may see it. A key that
// opens this server must go no further, whatever the upstream's settings are.
func (c caller) headerForUpstream(h http.Header) http.Header {
	if !c.hasOurKey {
		return h
	}
	h = maps.Clone(h)
	for _, name := range wire.AccountHeaders {
		delete(h, name)
	}
	return h
}

func tenantOf(k Key) caller {
	return caller{tenant: team.TenantOf(k.Name, k.Secret), keyName: strings.ToValidUTF8(k.Name, "\uFFFD")}
}

type knownKey struct {
	digest [sha256.Size]byte
	caller caller
}

// A gate decides who may enter.
type gate struct {
	keys     atomic.Pointer[[]knownKey] // nil if none were ever configured
	anyKey   bool
	refusals keyLog
}

func newGate(o Options) *gate {
	g := &gate{anyKey: o.AllowAnyKey, refusals: keyLog{logger: o.Logger}}
	if len(o.Keys) > 0 {
		g.setKeys(o.Keys)
	}
	return g
}

func (g *gate) setKeys(keys []Key) {
	var known []knownKey
	for _, k := range keys {
		if k.Secret != "" {
			k.Digest = team.DigestOf(k.Secret)
		} else if k.Name == "" || k.Digest == [sha256.Size]byte{} {
			continue
		}
		who := tenantOf(k)
		who.hasOurKey = true
		known = append(known, knownKey{k.Digest, who})
	}
	g.keys.Store(&known)
}

func (g *gate) known() []knownKey {
	if keys := g.keys.Load(); keys != nil {
		return *keys
	}
	return nil
}

func (g *gate) servesOnlyThisMachine() bool { return g.keys.Load() == nil && !g.anyKey }

func (g *gate) admit(r *http.Request) (caller, error) {
	if err := ws.CheckOrigin(r); err != nil {
		return caller{}, err
	}
	return g.identify(r, secretOf(r.Header), false)
}

// identify finds who has a secret. willBeAsked says that a refusal only makes a browser
// ask for the key, which is not worth a line in the log.
func (g *gate) identify(r *http.Request, secret string, willBeAsked bool) (caller, error) {
	if keys := g.keys.Load(); keys != nil {
		who, err := match(*keys, secret)
		if err != nil && !willBeAsked {
			g.refusals.record(time.Now(), r)
		}
		return who, logged(err)
	}
	if !g.anyKey && !isLocal(r) {
		return caller{}, wire.Errorf(http.StatusForbidden, "local_only",
			"With no keys configured, statefuld serves only direct requests to localhost.").With(wire.HintClientKeys)
	}
	return tenantOf(Key{Secret: secret}), nil
}

func secretOf(h http.Header) string {
	value := strings.TrimSpace(h.Get("Authorization"))
	if scheme, token, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return value
}

// match compares digests, and all of them, so that its time tells nothing.
func match(keys []knownKey, secret string) (caller, error) {
	digest, found := team.DigestOf(secret), -1
	for i, k := range keys {
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(digest[:], k.digest[:]), i, found)
	}
	if found < 0 {
		return caller{}, wire.Errorf(http.StatusUnauthorized, "invalid_api_key", "The API key is missing, or is not one that this statefuld knows.")
	}
	return keys[found].caller, nil
}

// isLocal reports whether a request came straight from this machine, and meant
// to: a page whose name was pointed at loopback has another Host.
func isLocal(r *http.Request) bool {
	for name := range r.Header {
		if name == "Forwarded" || name == "Via" || name == "X-Real-Ip" || name == "Cf-Connecting-Ip" || strings.HasPrefix(name, "X-Forwarded-") {
			return false
		}
	}
	peer, _, _ := net.SplitHostPort(r.RemoteAddr) // one that does not parse is not loopback
	return isLoopback(peer) && isLoopback((&url.URL{Host: r.Host}).Hostname())
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.Unmap().IsLoopback() || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}
