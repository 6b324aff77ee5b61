package state

import (
	"context"

	"github.com/statefuld/statefuld/state/internal/kv"
)

// watchEviction warns of a Redis that drops keys when it is full. It asks once Redis
// answers, and again after each outage, since another server may have taken over.
func (s *Store) watchEviction(ctx context.Context) {
	askedAfter, warnedOf := int64(-1), "" // a number of failures, and a policy
	ask := func() {
		failures := s.failures.Load()
		if failures == askedAfter || s.writesFail() {
			return
		}
		bounded, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		policy, err := kv.EvictionPolicy(bounded, s.backend)
		if err != nil {
			return // The next round asks again.
		}
		if policy != "" && policy != warnedOf {
			s.opts.Logger.Warn("Redis will evict stored responses when it is full; set its maxmemory-policy to noeviction", "policy", policy)
		}
		askedAfter, warnedOf = failures, policy
	}
	ask()
	every(ctx, probeInterval, ask)
}
