package state

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/statefuld/statefuld/state/internal/kv"
)

// A replica continues a store:false chain from its cache without asking the store. So
// a tenant's deletion is announced in one hash, which every replica looks at. It has a
// field for each tenant's prefix, and a revision. Their values are random, and new each time.
const (
	deletionsKey  = "statefuld:1:deleted"
	revisionField = "revision"
	deletionsLife = 24 * time.Hour

	// announcedPrefix stands for keyPrefix in those fields, because replicas of earlier releases read them too.
	announcedPrefix = "statefuld:1:{"

	// noticeTime is how long replicas are given to see an announcement.
	noticeTime = 2 * probeInterval
)

var errStillWriting = errors.New("the tenant is still storing new data; revoke its key, and delete it again")

// DeleteTenant deletes a tenant's responses, conversations and failures, and has every replica
// drop them from its cache. It returns how much it deleted, also with an error, after
// which it can be called again. A turn that is in flight still stores its whole context.
//
// It goes over a tenant's keys until a pass after the announcement finds none.
func (s *Store) DeleteTenant(ctx context.Context, owner string) (deleted TenantAmount, err error) {
	for pass := range tenantPasses {
		amount, err := s.dropKeys(ctx, owner)
		if err == nil {
			err = s.dropFailures(ctx, owner)
		}
		deleted.Add(amount)
		// The first pass announces even if it found nothing, because an earlier call
		// may have been cut short just before it did so.
		if err != nil || pass > 0 && amount.IsZero() {
			return deleted, err
		}
		if err := s.announceDeletion(ctx, owner); err != nil {
			return deleted, err
		}
	}
	return deleted, errStillWriting
}

// dropKeys leaves leases to lapse. They tell a background run that its head was
// deleted, and is not to be restored.
func (s *Store) dropKeys(ctx context.Context, owner string) (dropped TenantAmount, err error) {
	err = s.eachKey(ctx, owner, func(key, suffix string) error {
		if node, isLog := strings.CutPrefix(suffix, logInfix); isLog {
			return s.dropLog(ctx, key, node)
		}
		if suffix != "" {
			return nil
		}
		amount, err := s.measure(ctx, key)
		if err == nil {
			err = s.apply(ctx, key, kv.Change{Drop: true})
		}
		if err == nil {
			dropped.Add(amount)
		}
		return err
	})
	return dropped, err
}

// dropLog takes a run to be still at work unless its log is whole.
func (s *Store) dropLog(ctx context.Context, key, node string) error {
	values, err := s.get(ctx, logKey(key, node), 0, logEndField)
	if err != nil {
		return err
	}
	run := unreadHead(key, node)
	if values[0] == nil {
		run.Status = Running
	}
	return s.discardRun(ctx, run)
}

func (s *Store) announceDeletion(ctx context.Context, owner string) error {
	prefix, revision := tenantPrefix(owner), []byte(rand.Text())
	s.cache.dropPrefix(prefix)
	if !s.shared {
		return nil
	}
	field := announcedPrefix + strings.TrimPrefix(prefix, keyPrefix)
	err := s.apply(ctx, deletionsKey, kv.Change{
		Set: []kv.Pair{{Field: field, Value: revision}, {Field: revisionField, Value: revision}}, TTL: deletionsLife,
	})
	if err != nil {
		return err
	}
	return pause(ctx, noticeTime)
}

// watchDeletions drops deleted tenants from the cache, until ctx ends.
func (s *Store) watchDeletions(ctx context.Context) {
	seen := map[string]string{}
	look := func() {
		if now, err := s.readDeletions(ctx, seen); err == nil { // After a failure, the next round reads them.
			seen = now
		}
	}
	look()
	every(ctx, probeInterval, look)
}

// readDeletions acts on the announcements that are not among those seen, and returns them all.
func (s *Store) readDeletions(ctx context.Context, seen map[string]string) (map[string]string, error) {
	// This read bypasses s.call, so that an outage is not counted twice each second.
	bounded, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	values, err := s.backend.Get(bounded, deletionsKey, revisionField)
	if err != nil || string(values[0]) == seen[revisionField] {
		return seen, err
	}
	now := map[string]string{revisionField: string(values[0])}
	return now, s.eachPage(ctx, deletionsKey, announcedPrefix, func(page []kv.Pair) error {
		for _, p := range page {
			now[p.Field] = string(p.Value)
			if now[p.Field] != seen[p.Field] {
				s.cache.dropPrefix(keyPrefix + strings.TrimPrefix(p.Field, announcedPrefix))
			}
		}
		return nil
	})
}
