package upstream

import (
	"cmp"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/failure"
)

// A model that has failed cools down, so that the turns which follow go straight to its fallback.
const (
	usualCooldown   = time.Minute // where the upstream names no delay
	longestCooldown = 10 * time.Minute
	maxCooldowns    = 4096
)

// A cooldownKey names a model of one provider that is cooling down, for one tenant or for all.
type cooldownKey struct {
	model, tenant string
	forEveryone   bool
}

// cooldowns holds when each cooldown ends. It is safe for concurrent use.
type cooldowns struct {
	ends *lru.Cache[cooldownKey, time.Time]
}

func newCooldowns() *cooldowns {
	ends, _ := lru.New[cooldownKey, time.Time](maxCooldowns) // The only error is for a size that is not positive.
	return &cooldowns{ends}
}

func (r *cooldowns) has(model, tenant string) bool {
	forAll, _ := r.ends.Get(cooldownKey{model: model, forEveryone: true})
	forTenant, _ := r.ends.Get(cooldownKey{model: model, tenant: tenant})
	return time.Now().Before(forAll) || time.Now().Before(forTenant)
}

// end wakes a model that has just accepted a tenant's call.
func (r *cooldowns) end(model, tenant string) {
	r.ends.Remove(cooldownKey{model: model, forEveryone: true})
	r.ends.Remove(cooldownKey{model: model, tenant: tenant})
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

// coolDown starts a model's cooldown after a failure. One tenant must not be able to send the
// others to a fallback, so whatever its request or its own key can cause, such as
// a rate limit or a crash, cools the model down for that tenant alone.
func (p *provider) coolDown(model, tenant string, f *failure.Upstream) {
	key := cooldownKey{model: model, tenant: tenant}
	if p.failsForEveryone(f) {
		key = cooldownKey{model: model, forEveryone: true}
	}
	length := cmp.Or(max(f.Delay, time.Until(f.ResetsAt), 0), usualCooldown)
	p.cooldowns.ends.Add(key, time.Now().Add(min(length, longestCooldown)))
}

// failsForEveryone reports whether a failure would have come to any tenant, with any request.
func (p *provider) failsForEveryone(f *failure.Upstream) bool {
	isAboutKey := f.Kind == failure.QuotaSpent || f.AboutKey() || f.Status == http.StatusTooManyRequests
	return f.IsGeneral() && (!isAboutKey || !p.usesClientsKey)
}
