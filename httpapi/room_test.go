package httpapi

import (
	"errors"
	"testing"
)

func TestSmallRequestsPassLargeOnes(t *testing.T) {
	b := newRoom(1280)
	if err := b.Claim().Take(1120); err != nil {
		t.Fatal(err)
	}
	if err := b.Claim().Take(11); !errors.Is(err, errNoRoom) {
		t.Errorf("a large request took the reserve: %v", err)
	}
	for i := range 16 {
		if err := b.Claim().Take(10); err != nil {
			t.Fatalf("small request %d: %v", i, err)
		}
	}
	if err := b.Claim().Take(1); !errors.Is(err, errNoRoom) {
		t.Errorf("a request went past the room: %v", err)
	}
}

func TestOneOfCompetingRequestsFinishes(t *testing.T) {
	b := newRoom(1000)
	claims, refused := []*claim{b.Claim(), b.Claim(), b.Claim()}, map[*claim]bool{}
	for range 200 { // Each wants twice the room.
		for _, c := range claims {
			if !refused[c] && c.Take(10) != nil {
				refused[c] = true
			}
		}
	}
	if len(refused) != len(claims)-1 {
		t.Errorf("%d of %d were refused", len(refused), len(claims))
	}
	for _, c := range claims {
		c.Return(10)
		c.Release()
	}
	if b.used != 0 {
		t.Errorf("%d bytes are still in use", b.used)
	}
}
