package team

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/wire"
)

// This file makes a budget hold while calls run side by side. Each call reserves what it may come
// to, and gives that back once it has been charged. A turn holds nothing between its calls, and so
// nothing while it waits, which is why two turns can never wait for each other.

const (
	// usualAnswerTokens is reserved for an answer that neither the request nor the model's settings bound.
	usualAnswerTokens = 32_000
	// maxAnswerTokens keeps an absurd max_output_tokens from overflowing a sum.
	maxAnswerTokens = 1 << 30
	// recheckInterval is how soon a waiting call notices midnight, a reload, and what other replicas have done.
	recheckInterval = 250 * time.Millisecond
)

// A Plan is a call that a turn is about to make.
type Plan struct {
	Model       string    // by its own name
	InputTokens int       // an estimate
	OutputLimit int       // 0 if none is known
	TurnBegan   time.Time // The oldest turn goes first, so that one which is partly paid for is finished.
}

// A claim is some of a budget.
type claim struct {
	Tokens int64   `json:"tokens"`
	Cost   float64 `json:"cost"`
}

func (c claim) plus(more claim) claim { return claim{c.Tokens + more.Tokens, c.Cost + more.Cost} }

// claimFor returns the most that a call is likely to come to. It counts on no cache hit.
func (m Member) claimFor(p Plan) claim {
	most := wire.Usage{InputTokens: p.InputTokens, OutputTokens: min(cmp.Or(max(p.OutputLimit, 0), usualAnswerTokens), maxAnswerTokens)}
	price := m.prices[p.Model]
	cost := price.costOf(&most)
	most.InputDetails.CacheWriteTokens = most.InputTokens
	return claim{int64(most.InputTokens + most.OutputTokens), max(cost, price.costOf(&most))}
}

// covers reports whether a part of what is left of the budget, from 0 to 1, is enough for a claim.
func (a Allowance) covers(c claim, part float64) bool {
	return (a.Limit.Tokens <= 0 || float64(c.Tokens) <= part*float64(a.Limit.Tokens-a.Spent.Tokens)) &&
		(a.Limit.Cost <= 0 || c.Cost <= part*(a.Limit.Cost-a.Spent.Cost))
}

// A Reservation is one call's claim on its key's budget. It is for one goroutine.
type Reservation struct {
	member    Member
	claim     claim
	turnBegan time.Time
	wake      chan struct{}
	account   *account // nil once it has been given back
	posting   *posting // nil unless other replicas have been told of it
}

// Reserve sets aside what a call may come to. If that would pass the budget, it waits for the key's
// running calls, until ctx ends or draining is closed. A call that is alone needs only a budget that is not spent.
func (m Member) Reserve(ctx context.Context, p Plan, draining <-chan struct{}) (*Reservation, error) {
	r := &Reservation{member: m, claim: m.claimFor(p), turnBegan: p.TurnBegan, wake: make(chan struct{}, 1)}
	m.team.accounts.join(r)
	isGranted := false
	defer func() {
		if !isGranted {
			r.Release(ledger.Spent{})
		}
	}()
	for began := time.Now(); time.Since(began) < maxWait; {
		hasRoom, err := r.try(ctx)
		// A call that is made for a client that has left would be charged an estimate.
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		if isGranted = hasRoom; isGranted {
			return r, nil
		}
		select {
		case <-r.wake:
		case <-time.After(recheckInterval):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-draining:
			return nil, wire.ShuttingDown()
		}
	}
	return nil, wire.Errorf(http.StatusTooManyRequests, wire.CodeRateLimit,
		"This statefuld key is near the end of its budget, and its running turns may need the rest. This turn waited %v for them.", maxWait)
}

// try grants the reservation if it is next in line, and the budget has room for it.
func (r *Reservation) try(ctx context.Context) (isGranted bool, _ error) {
	m := r.member
	r.account.deciding.Lock()
	defer r.account.deciding.Unlock()
	// The claims are read before the ledger, so a call that ends in between counts twice, and never not at all.
	running, isNext := m.team.accounts.ahead(r)
	if !isNext {
		return false, nil
	}
	if a, hasBudget := m.Allowance(ctx); hasBudget {
		if err := a.refusal(); err != nil {
			return false, err
		}
		if !a.admits(r.claim, running) || !r.post(ctx, a, running) {
			return false, nil
		}
	}
	m.team.accounts.start(r)
	return true, nil
}

// admits reports whether a call may run beside some others.
func (a Allowance) admits(own, running claim) bool {
	return running == claim{} || a.covers(running.plus(own), 1)
}

// Release gives a reservation back. Charge the call first, and say what it spent. It is safe to call twice, and on nil.
func (r *Reservation) Release(spent ledger.Spent) {
	if r == nil || r.account == nil {
		return
	}
	r.member.team.accounts.leave(r)
	r.account = nil
	if r.posting != nil {
		r.posting.end(claim{spent.Tokens, spent.Cost})
	}
}

// accounts has an account for each tenant with a budget whose calls are running or waiting on this replica.
type accounts struct {
	mu       sync.Mutex
	byTenant map[string]*account
}

type account struct {
	deciding sync.Mutex // lets one call at a time weigh the budget, which may take a trip to the store

	running []*Reservation
	waiting []*Reservation // in the order in which their turns began
}

func (as *accounts) join(r *Reservation) {
	as.mu.Lock()
	defer as.mu.Unlock()
	a := as.byTenant[r.member.tenant]
	if a == nil {
		a = &account{}
		as.byTenant[r.member.tenant] = a
	}
	at := len(a.waiting)
	for at > 0 && a.waiting[at-1].turnBegan.After(r.turnBegan) {
		at--
	}
	r.account, a.waiting = a, slices.Insert(a.waiting, at, r)
}

// ahead returns what the running calls have claimed, if r is next in line.
func (as *accounts) ahead(r *Reservation) (running claim, isNext bool) {
	as.mu.Lock()
	defer as.mu.Unlock()
	if r.account.waiting[0] != r {
		return running, false
	}
	for _, other := range r.account.running {
		running = running.plus(other.claim)
	}
	return running, true
}

func (as *accounts) start(r *Reservation) {
	as.mu.Lock()
	defer as.mu.Unlock()
	r.account.remove(r)
	r.account.running = append(r.account.running, r)
}

func (as *accounts) leave(r *Reservation) {
	as.mu.Lock()
	defer as.mu.Unlock()
	if r.account.remove(r); len(r.account.running)+len(r.account.waiting) == 0 {
		delete(as.byTenant, r.member.tenant)
	}
}

// remove takes a reservation off both lists, and wakes the one that is then next in line.
func (a *account) remove(r *Reservation) {
	isIt := func(other *Reservation) bool { return other == r }
	a.running, a.waiting = slices.DeleteFunc(a.running, isIt), slices.DeleteFunc(a.waiting, isIt)
	if len(a.waiting) > 0 {
		select {
		case a.waiting[0].wake <- struct{}{}:
		default:
		}
	}
}
