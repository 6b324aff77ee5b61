package upstream

import (
	"cmp"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/failure"
)

// A model that has failed rests, so that the turns which follow go straight to its fallback.
const (
	usualRest   = time.Minute // where the upstream names no delay
	longestRest = 10 * time.Minute
	maxRests    = 4096
)

// A restKey names a model of one provider that rests, for one tenant or for all.
type restKey struct {
	model, tenant string
	forEveryone   bool
}

// rests holds when each rest ends. It is safe for concurrent use.
type rests struct {
	ends *lru.Cache[restKey, time.Time]
}

func newRests() *rests {
	ends, _ := lru.New[restKey, time.Time](maxRests) // The only error is for a size that is not positive.
	return &rests{ends}
}

func (r *rests) has(model, tenant string) bool {
	forAll, _ := r.ends.Get(restKey{model: model, forEveryone: true})
	forTenant, _ := r.ends.Get(restKey{model: model, tenant: tenant})
	return time.Now().Before(forAll) || time.Now().Before(forTenant)
}

// end wakes a model that has just accepted a tenant's call.
func (r *rests) end(model, tenant string) {
	r.ends.Remove(restKey{model: model, forEveryone: true})
	r.ends.Remove(restKey{model: model, tenant: tenant})
}

// isDownOrLimited reports whether a failure is the provider's, so that another may
// well answer. A request that is refused or too long is for the client to mend,
// and so is the client's own key. A loop is a slip in the set-up, which a fallback would hide.
func (p *provider) isDownOrLimited(f *failure.Upstream) bool {
	switch f.Kind {
	case failure.Overflow, failure.TooLarge, failure.Loop:
		return false
	case failure.Refused:
		return !p.usesClientsKey && (f.RefusesKey() || f.Forbidden())
	}
	return !f.IsTemplateRefusal()
}

// rest lets a model rest after a failure. One tenant must not be able to send the
// others to a fallback, so whatever its request or its own key can cause, such as
// a rate limit or a crash, rests the model for that tenant alone.
func (p *provider) rest(model, tenant string, f *failure.Upstream) {
	key := restKey{model: model, tenant: tenant}
	if p.failsForEveryone(f) {
		key = restKey{model: model, forEveryone: true}
	}
	length := cmp.Or(max(f.Delay, time.Until(f.ResetsAt), 0), usualRest)
	p.rests.ends.Add(key, time.Now().Add(min(length, longestRest)))
}

// failsForEveryone reports whether a failure would have come to any tenant, with any request.
func (p *provider) failsForEveryone(f *failure.Upstream) bool {
	isAboutKey := f.Kind == failure.QuotaSpent || f.AboutKey() || f.Status == http.StatusTooManyRequests
	return f.IsGeneral() && (!isAboutKey || !p.usesClientsKey)
}
