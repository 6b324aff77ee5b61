package team

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
)

// This file tells other replicas of the reservations of a key that is near the end of its budget.

const (
	// A replica whose calls claim no more than this part of what is left keeps that to itself, and sends the store nothing.
	quietPart = 1.0 / 8
	// noticeLife is how long the claim of a replica that has died stays in the way.
	noticeLife = 30 * time.Second
	// ledgerLag is how long a call that has ended stays on the board, until other replicas' ledgers have its charge.
	ledgerLag = 1500 * time.Millisecond
	// boardTimeout bounds one change of the board, with its retries.
	boardTimeout = time.Second
)

// A Board keeps one text for each tenant, which all replicas share.
type Board interface {
	// Read returns nil for a tenant that has no text.
	Read(ctx context.Context, tenant string) ([]byte, error)
	// Replace writes a text and keeps it for life, or returns [ledger.ErrChanged] if the stored one is not old.
	Replace(ctx context.Context, tenant string, old, text []byte, life time.Duration) error
}

// A notice is one call's claim on the board. A tenant's text is a JSON object of them, by their ids.
type notice struct {
	claim
	Replica string    `json:"replica"`
	Until   time.Time `json:"until"`
}

// A posting keeps one notice on the board while its call runs.
type posting struct {
	member      Member
	id          string
	stopRenewal func()
}

// post reports whether the calls of other replicas leave room for this one, and if so tells them of it.
// running is what this replica's calls have claimed. While the store is away, each replica decides alone.
func (r *Reservation) post(ctx context.Context, a Allowance, running claim) (hasRoom bool) {
	t := r.member.team
	if t.board == nil || a.covers(running.plus(r.claim), quietPart) {
		return true
	}
	p := &posting{member: r.member, id: rand.Text()}
	err := p.write(ctx, r.claim, noticeLife, func(notices map[string]notice) bool {
		all := running
		for _, n := range notices {
			if n.Replica != t.replica {
				all = all.plus(n.claim)
			}
		}
		// A notice may have run out since the ledger was read, and its charge have arrived.
		latest, _ := r.member.Allowance(ctx)
		hasRoom = latest.refusal() == nil && latest.admits(r.claim, all)
		return hasRoom
	})
	// After an error the notice may have been written, so it is ended like any other.
	if hasRoom = hasRoom || err != nil; hasRoom {
		r.posting = p
		p.keepRenewing(r.claim)
	}
	return hasRoom
}

func (p *posting) keepRenewing(c claim) {
	ctx, cancel := context.WithCancel(context.Background())
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(noticeLife / 3):
				_ = p.write(ctx, c, noticeLife, nil) // There are two tries before it runs out.
			}
		}
	})
	p.stopRenewal = func() {
		cancel()
		renewer.Wait()
	}
}

// end puts what the call has spent in the place of its claim.
func (p *posting) end(spent claim) {
	p.stopRenewal()
	_ = p.write(context.Background(), spent, ledgerLag, nil) // If this fails, the notice runs out by itself.
}

// write puts the notice on the board for a while, unless mayWrite is set and objects to the others that are there.
func (p *posting) write(ctx context.Context, c claim, life time.Duration, mayWrite func(map[string]notice) bool) error {
	ctx, cancel := context.WithTimeout(ctx, boardTimeout)
	defer cancel()
	t, tenant := p.member.team, p.member.tenant
	for {
		old, err := t.board.Read(ctx, tenant)
		if err != nil {
			return err
		}
		notices, now := readNotices(old), time.Now()
		maps.DeleteFunc(notices, func(id string, n notice) bool { return id == p.id || !n.Until.After(now) })
		if mayWrite != nil && !mayWrite(notices) {
			return nil
		}
		notices[p.id] = notice{c, t.replica, now.Add(life)}
		text, err := json.Marshal(notices)
		if err == nil {
			err = t.board.Replace(ctx, tenant, old, text, noticeLife)
		}
		if !errors.Is(err, ledger.ErrChanged) || ctx.Err() != nil {
			return err
		}
	}
}

// readNotices takes a text that it cannot read for an empty one, which the next notice replaces.
func readNotices(text []byte) (notices map[string]notice) {
	if json.Unmarshal(text, &notices) != nil || notices == nil {
		return map[string]notice{}
	}
	return notices
}
