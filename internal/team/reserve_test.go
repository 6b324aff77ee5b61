package team

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/wire"
)

func policyWith(b Budget) Policy {
	return Policy{Keys: map[string]Rules{Anyone: {Budget: b}}, Prices: map[string]Price{"m": {Input: 1e6, Output: 1e6}, "dear": {Input: 10e6, Output: 10e6}}}
}

func annWith(b Budget) Member { return New(policyWith(b), ledger.New(nil, nil)).Member("t", "ann") }

// sixty claims 60 tokens, which cost 60.
var sixty = Plan{Model: "m", InputTokens: 50, OutputLimit: 10}

// An attempt is a call of Reserve that may still be waiting.
type attempt struct {
	*Reservation
	err    error
	isOver atomic.Bool
}

func attemptTo(ctx context.Context, m Member, p Plan, draining <-chan struct{}) *attempt {
	a := &attempt{}
	go func() {
		a.Reservation, a.err = m.Reserve(ctx, p, draining)
		a.isOver.Store(true)
	}()
	synctest.Wait()
	return a
}

func (a *attempt) want(t *testing.T, state string) {
	t.Helper()
	synctest.Wait()
	got := "waiting"
	if a.isOver.Load() {
		if got = "running"; a.err != nil {
			got = wire.AsError(a.err).Code
		}
	}
	if got != state {
		t.Fatalf("it is %s, want %s", got, state)
	}
}

func (a *attempt) spend(tokens int) {
	a.Release(a.member.ChargeCall(&report.Call{Model: "m", Accepted: true, Usage: &wire.Usage{InputTokens: tokens, TotalTokens: tokens}}))
}

func TestCallsThatWouldPassABudgetTakeTurns(t *testing.T) {
	for _, b := range []Budget{{Tokens: 100}, {Cost: 100}} {
		synctest.Test(t, func(t *testing.T) {
			m := annWith(b)
			first, second, third := attemptTo(t.Context(), m, sixty, nil), attemptTo(t.Context(), m, sixty, nil), attemptTo(t.Context(), m, sixty, nil)
			first.want(t, "running")
			second.want(t, "waiting")
			first.spend(99)
			second.want(t, "running")
			third.want(t, "waiting")
			second.spend(1)
			if third.want(t, wire.CodeBudget); len(m.team.accounts.byTenant) > 0 {
				t.Error("an account is left")
			}
		})
	}
}

func TestAClaimCoversTheAnswerAtTheModelsPrice(t *testing.T) {
	m := annWith(Budget{})
	m.prices["claude"] = Price{Input: 1e6, CacheWrite: 2e6}
	for p, want := range map[Plan]claim{
		{Model: "m", InputTokens: 1}:                          {32_001, 32_001},
		{Model: "dear", InputTokens: 1, OutputLimit: 2}:       {3, 30},
		{Model: "claude", InputTokens: 1, OutputLimit: 2}:     {3, 2},
		{Model: "unpriced", OutputLimit: maxAnswerTokens + 1}: {maxAnswerTokens, 0},
	} {
		if got := m.claimFor(p); got != want {
			t.Errorf("%+v claims %v", p, got)
		}
	}
}

func TestTheOldestTurnGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, small := annWith(Budget{Tokens: 100}), Plan{OutputLimit: 1, TurnBegan: time.Now()}
		first, young := attemptTo(t.Context(), m, sixty, nil), attemptTo(t.Context(), m, Plan{OutputLimit: 60, TurnBegan: time.Now()}, nil)
		old, last := attemptTo(t.Context(), m, sixty, nil), attemptTo(t.Context(), m, small, nil)
		first.spend(0)
		old.want(t, "running")
		young.want(t, "waiting")
		last.want(t, "waiting")
		old.spend(0)
		last.want(t, "running")
	})
}

func TestWhatEndsAWait(t *testing.T) {
	type ends struct {
		m        Member
		leave    context.CancelCauseFunc
		draining chan struct{}
	}
	for name, c := range map[string]struct {
		end  func(ends)
		want string
	}{
		"the client leaves": {func(e ends) { e.leave(wire.Errorf(499, "gone", "gone")) }, "gone"},
		"a drain":           {func(e ends) { close(e.draining) }, wire.ShuttingDown().Code},
		"the bound":         {func(ends) { time.Sleep(maxWait) }, wire.CodeRateLimit},
		"midnight":          {func(ends) { time.Sleep(time.Hour / 6) }, "running"},
		"a higher budget":   {func(e ends) { e.m.team.SetPolicy(policyWith(Budget{Tokens: 999})) }, "running"},
		"a lower budget":    {func(e ends) { e.m.team.SetPolicy(policyWith(Budget{Tokens: 9})) }, wire.CodeBudget},
		"no budget":         {func(e ends) { e.m.team.SetPolicy(Policy{}) }, "running"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if name == "midnight" {
					time.Sleep(24*time.Hour - time.Hour/6)
				}
				ctx, leave := context.WithCancelCause(t.Context())
				defer leave(nil)
				m, draining := annWith(Budget{Tokens: 150, Per: "day"}), make(chan struct{})
				attemptTo(ctx, m, sixty, nil).spend(50)
				first, second := attemptTo(ctx, m, sixty, nil), attemptTo(ctx, m, sixty, draining)
				second.want(t, "waiting")
				c.end(ends{m, leave, draining})
				time.Sleep(recheckInterval)
				second.want(t, c.want)
				first.Release(ledger.Spent{})
				if second.Release(ledger.Spent{}); len(m.team.accounts.byTenant) > 0 {
					t.Error("an account is left")
				}
			})
		})
	}
}

func TestACallIsChargedOnce(t *testing.T) {
	m := annWith(Budget{Tokens: 100})
	call := report.Call{Model: "m", Accepted: true, Usage: &wire.Usage{InputTokens: 7, TotalTokens: 7}}
	turn := &report.Turn{Tenant: "t", KeyName: "ann", Ended: time.Now(), Calls: []report.Call{call, call}}
	m.ChargeCall(&turn.Calls[0])
	rows := m.Charge(turn)
	if a, _ := m.Allowance(t.Context()); a.Spent != (ledger.Spent{Tokens: 14, Cost: 14}) || rows[0].InputTokens != 14 {
		t.Errorf("spent %+v, and told of %+v", a.Spent, rows)
	}
}

// A memoryBoard holds one tenant's text.
type memoryBoard struct {
	mu    sync.Mutex
	text  []byte
	reads int
	err   error
}

func (b *memoryBoard) Read(context.Context, string) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reads++
	return b.text, b.err
}

func (b *memoryBoard) Replace(_ context.Context, _ string, old, text []byte, _ time.Duration) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !bytes.Equal(old, b.text) {
		return ledger.ErrChanged
	}
	b.text = text
	return nil
}

func replicaOn(b Board, tokens int64) Member {
	m := annWith(Budget{Tokens: tokens})
	m.team.ShareReservations(b)
	return m
}

func TestReplicasWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board := &memoryBoard{text: []byte("damaged")}
		first, second := attemptTo(t.Context(), replicaOn(board, 100), sixty, nil), attemptTo(t.Context(), replicaOn(board, 100), sixty, nil)
		time.Sleep(3 * noticeLife)
		first.spend(60)
		time.Sleep(ledgerLag / 2)
		second.want(t, "waiting")
		time.Sleep(ledgerLag)
		second.want(t, "running")

		second.posting.stopRenewal() // Its replica has died.
		third := attemptTo(t.Context(), replicaOn(board, 100), sixty, nil)
		third.want(t, "waiting")
		time.Sleep(noticeLife + recheckInterval)
		third.want(t, "running")
		third.spend(0)
	})
}

func TestTheBoardIsNeededOnlyNearTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board := &memoryBoard{err: errors.New("away")}
		if attemptTo(t.Context(), replicaOn(board, 1000), sixty, nil).spend(60); board.reads > 0 {
			t.Error("a key that is far from its budget used the store")
		}
		near := attemptTo(t.Context(), replicaOn(board, 100), sixty, nil)
		near.want(t, "running")
		near.spend(0)
	})
}

func TestALongInputHasItsOwnPrice(t *testing.T) {
	price := Price{Input: 1e6, Output: 1e6, LongContext: &Tier{Above: 10, Price: Price{Input: 2e6, Output: 3e6}}}
	for want, u := range map[float64]wire.Usage{
		11: {InputTokens: 10, OutputTokens: 1},
		25: {InputTokens: 11, OutputTokens: 1},
		17: {InputTokens: 16, OutputTokens: 1, LastInput: wire.StepInput{Tokens: 9}},
	} {
		if cost := price.costOf(&u); cost != want {
			t.Errorf("%+v costs %v", u, cost)
		}
	}
}
