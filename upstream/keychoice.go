package upstream

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/upstream/internal/keys"
)

// A KeyCommand is a program that prints a token. See [Options].
type KeyCommand = keys.Command

// A keyChoice gives the calls of one request their key, where the provider has a pool or
// a command. With any other provider it does nothing. It is for one goroutine.
type keyChoice struct {
	provider *provider
	model    string
	// mayRest is false for a count, a list or a search. Those have limits and
	// permissions of their own, so they pass over keys that rest, and rest none.
	mayRest bool

	untried    keys.Pool
	key        *keys.Key // of the next call; nil without a pool
	wasResting bool      // so did all the others
	suspects   []suspect

	token      *keys.Token
	hasRenewed bool
}

// A suspect is a key whose failure may have been the request's doing. It rests once another key has taken that request.
type suspect struct {
	key   *keys.Key
	cause *failure.Upstream
}

// chooseKey starts with the first key of a pool that does not rest. If all do, one is
// asked all the same, so that the client hears what the upstream says now.
func (p *provider) chooseKey(inOrder keys.Pool, model string) keyChoice {
	k := keyChoice{provider: p, model: model, untried: inOrder, key: inOrder.FirstAwake(model)}
	if k.key == nil && len(inOrder) > 0 {
		k.key, k.wasResting = inOrder.MostHopeful(model), true
	}
	return k
}

// authorize puts the key of the next call in its header.
func (k *keyChoice) authorize(ctx context.Context, header http.Header) (err error) {
	switch p := k.provider; {
	case k.key != nil:
		p.api.Authorize(header, k.key.Secret)
	case p.tokens != nil:
		if k.token, err = p.tokens.Get(ctx); err != nil {
			return err
		}
		p.api.Authorize(header, k.token.Secret)
	}
	return nil
}

// mayMend reports whether a failure is one that another key or a new token may not have.
func (k *keyChoice) mayMend(f *failure.Upstream) bool {
	return f != nil && (k.key != nil && f.KeyBlame() != failure.NotTheKey || k.token != nil && f.RefusesKey())
}

// next takes a failure for which mayMend holds. It returns nil if there
// is another key to try, and otherwise the failure for the client.
func (k *keyChoice) next(f *failure.Upstream) *failure.Upstream {
	if k.token != nil {
		if k.hasRenewed {
			return f
		}
		k.provider.tokens.Discard(k.token)
		k.hasRenewed = true
		return nil
	}
	switch blame := f.KeyBlame(); {
	case !k.mayRest:
	case blame == failure.TheKey:
		k.rest(k.key, f)
	case blame == failure.PerhapsTheKey:
		k.suspects = append(k.suspects, suspect{k.key, f})
	}
	k.untried = slices.DeleteFunc(slices.Clone(k.untried), func(other *keys.Key) bool { return other == k.key })
	if awake := k.untried.FirstAwake(k.model); awake != nil {
		k.key, k.wasResting = awake, false
		return nil
	}
	return k.lastFailure(f)
}

// lastFailure chooses what the client is told when no key is left. If some key is
// only limited, the client must hear that, or it would give up where waiting helps.
func (k *keyChoice) lastFailure(f *failure.Upstream) *failure.Upstream {
	pool, told, key := k.provider.pool, *f, k.key
	hopeful := pool.MostHopeful(k.model)
	if rest := hopeful.RestFor(k.model); hopeful != key && rest.Cause != nil && !failure.IsLasting(rest.Cause) {
		if told, key = *rest.Cause, hopeful; told.Delay > 0 {
			told.Delay = time.Until(rest.Until)
		}
	}
	told.Aside += fmt.Sprintf(" (statefuld: that was key %d of this upstream's %d, and no other can be used now.)", key.Number, len(pool))
	return &told
}

func (k *keyChoice) rest(key *keys.Key, f *failure.Upstream) {
	model := ""
	if f.Kind == failure.RateLimited || f.Forbidden() { // Providers limit and permit each model by itself.
		model = k.model
	}
	length := key.Rest(model, f)
	k.provider.logger.Warn("a key of the upstream rests", "key_number", key.Number, "because", "the upstream "+f.Summary(), "for", length.Round(time.Second))
}

// worked takes note that the upstream has accepted a call.
func (k *keyChoice) worked() {
	if k.wasResting && k.mayRest {
		k.key.Wake(k.model)
	}
	for _, s := range k.suspects {
		k.rest(s.key, s.cause)
	}
	k.suspects = nil
}

// withAnyKey makes a request that asks no model, with one key after another until one is taken.
func (p *provider) withAnyKey(ctx context.Context, header http.Header, request func() error) error {
	for k := p.chooseKey(p.pool, ""); ; {
		if err := k.authorize(ctx, header); err != nil {
			return err
		}
		err := request()
		f := upstreamFailure(err)
		if !k.mayMend(f) {
			return err
		}
		if last := k.next(f); last != nil {
			return last
		}
	}
}
