package state

import (
	"strings"
	"testing"
)

func TestLanePinsItsOnlyCopy(t *testing.T) {
	r := open(t, "memory", Options{CacheSize: 10_000})
	session, big := r.NewSession(), strings.Repeat("x", 3000)
	earlier := r.turn(Turn{Keep: KeepTransient, Session: session}, "old")
	latest := r.turn(Turn{Keep: KeepTransient, Session: session}, "a")
	otherLane := r.turn(Turn{Keep: KeepTransient, Session: session, Lane: "other"}, big+big)
	for range 5 {
		r.turn(Turn{Keep: KeepTransient}, big)
	}
	r.wantBegin(ErrNotFound, Turn{Parent: earlier})
	r.wantContext(Turn{Parent: latest}, "a A")
	r.wantBegin(nil, Turn{Parent: otherLane}) // though it is larger than the cache

	session.Close()
	for range 2 {
		r.turn(Turn{Keep: KeepTransient}, big)
	}
	r.wantBegin(ErrNotFound, Turn{Parent: latest})
	if c := r.cache; c.size > c.limit || c.pinned.Len() > 0 || c.oversized != nil {
		t.Errorf("the cache holds %d bytes and %d pins", c.size, c.pinned.Len())
	}
}

func TestSessionOnly(t *testing.T) {
	r := open(t, "memory", Options{SessionOnly: true})
	session, stranger := r.NewSession(), r.NewSession()
	defer stranger.Close()
	root := r.turn(Turn{Keep: KeepTransient, Session: session}, "a")
	child := r.turn(Turn{Keep: KeepTransient, Session: session, Parent: root}, "b")
	r.wantBegin(ErrNotFound, Turn{Parent: child, Session: stranger})
	r.wantBegin(ErrNotFound, Turn{Parent: child})

	r.wantBegin(nil, Turn{Keep: KeepTransient, Parent: root, Session: session}) // and fails
	r.wantBegin(ErrNotFound, Turn{Parent: root, Session: session})
	r.wantContext(Turn{Parent: child, Session: session}, "a A b B")
	if session.Close(); r.cache.size != 0 {
		t.Errorf("%d bytes outlive their session", r.cache.size)
	}
}

func TestPinnedThreadsAreBoundedToo(t *testing.T) {
	r := open(t, "memory", Options{CacheSize: 20_000})
	for _, size := range []int{3000, 30_000} { // Threads of the second size are larger than the cache.
		var threads []string
		for range 10 {
			session := r.NewSession()
			defer session.Close()
			threads = append(threads, r.turn(Turn{Keep: KeepTransient, Session: session}, strings.Repeat("x", size)))
		}
		r.wantBegin(ErrNotFound, Turn{Parent: threads[0]})
		r.wantBegin(nil, Turn{Parent: threads[9]})
		if r.cache.size > r.cache.limit {
			t.Errorf("the cache holds %d bytes", r.cache.size)
		}
	}
}
