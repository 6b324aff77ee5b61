package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

func TestAFloodPushesOutNeitherFailuresNorOtherTenants(t *testing.T) {
	r, now := NewRecent(nil), time.Now()
	add := func(turn Turn) {
		now = now.Add(time.Second)
		turn.Ended = now
		r.Add(&turn)
	}
	add(Turn{Tenant: "quiet", Model: "rare"})
	add(Turn{Tenant: "busy0", Model: "failed", Cause: NewCause(wire.ShuttingDown(), strings.Clone)})
	for i := range 1000 {
		add(Turn{Tenant: fmt.Sprint("busy", i%10), Model: "usual"})
	}
	add(Turn{Tenant: "quiet", Model: "prewarm", Prewarm: true})

	all := r.Latest("")
	if len(all) != maxLatest || all[maxLatest-1].Model != "rare" || all[maxLatest-2].Fault != OurFault || all[0].Tenant != "busy9" {
		t.Errorf("everyone has %+v", all)
	}
	if !slices.IsSortedFunc(all, func(a, b Line) int { return b.Time.Compare(a.Time) }) {
		t.Error("the newest is not first")
	}
	if own := r.Latest("quiet"); len(own) != 1 || own[0].Model != "rare" {
		t.Errorf("the quiet tenant has %+v", own)
	}
	if own := r.Latest("busy0"); len(own) != linesPerShelf+1 || !strings.Contains(own[linesPerShelf].Message, "shutting down") {
		t.Errorf("a busy tenant has %+v", own)
	}
}

func TestRecentIsBoundedWhateverClientsSend(t *testing.T) {
	r := NewRecent(nil)
	for i := range 2 * maxShelves {
		r.Add(&Turn{Tenant: fmt.Sprint(i), Model: strings.Repeat("é", 1000)})
	}
	if model := r.Latest("")[0].Model; r.shelves.Len() != maxShelves || model != strings.Repeat("é", maxName)+"…" {
		t.Errorf("%d shelves, and the model %q", r.shelves.Len(), model)
	}
}
