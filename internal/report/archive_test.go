package report

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
)

// jsonStorage keeps the list as the store does.
type jsonStorage struct {
	sync.Mutex
	stored []byte
	isAway bool
	writes int
}

func (s *jsonStorage) Failures(context.Context) (lines []Line, err error) {
	s.Lock()
	defer s.Unlock()
	return lines, json.Unmarshal(s.stored, &lines)
}

func (s *jsonStorage) EditFailures(ctx context.Context, edit func([]Line) []Line) (err error) {
	lines, _ := s.Failures(ctx)
	s.Lock()
	defer s.Unlock()
	if s.isAway {
		return errors.New("away")
	}
	s.writes++
	s.stored, err = json.Marshal(edit(lines))
	return err
}

func replicaOn(s *jsonStorage) (*Recent, *Archive) {
	a := NewArchive(s, func(model string) bool { return model == "listed" })
	return NewRecent(a), a
}

func failedTurn(tenant, model, id string, err error) *Turn {
	return &Turn{Ended: time.Now(), Tenant: tenant, Model: model, RequestName: RequestName{RequestID: id}, Cause: NewCause(err, strings.Clone)}
}

// budgetRefusalsIn counts the turns of the folded line that has the latest ids.
func budgetRefusalsIn(lines []Line) (n int) {
	for _, line := range lines {
		if line.Trouble == budgetSpent && line.Model == "listed" && len(line.EarlierIDs) == maxEarlierIDs && line.EarlierIDs[0] == "req_498" {
			n += line.Count()
		}
	}
	return n
}

func TestARealFailureOutlastsRefusalsAndARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &jsonStorage{}
		r, a := replicaOn(store)
		outage := failure.Read(502, []byte(`{"error":{"message":"FREE","code":"FREE"}}`))
		outage.RequestID = "FREE"
		turn := failedTurn("ann", "FREE", "req_real", outage)
		turn.AskedModel, turn.Calls = "FREE", []Call{{IsFallback: true}}
		r.Add(turn)
		for i := range 500 {
			time.Sleep(10 * time.Millisecond)
			r.Add(failedTurn("ann", fmt.Sprint("FREE", i), "req_other", wire.BadParam("input", "is wrong")))
			r.Add(failedTurn(fmt.Sprint("stranger", i), "FREE", "req_other", wire.Errorf(http.StatusTooManyRequests, wire.CodeBudget, "FREE")))
			time.Sleep(time.Millisecond)
			r.Add(failedTurn("ann", "listed", fmt.Sprint("req_", i), wire.Errorf(http.StatusTooManyRequests, wire.CodeBudget, "FREE")))
		}
		a.Close(t.Context())
		archived := a.Lines(t.Context())
		if strings.Contains(string(store.stored), "FREE") || len(archived) != maxArchived || store.writes > 8 {
			t.Errorf("%d writes stored %d lines: %.500s", store.writes, len(archived), store.stored)
		}
		for name, replica := range map[string]*Recent{"the same": r, "a new": NewRecent(nil)} {
			all := replica.Latest("", archived...)
			if last := all[len(all)-1]; last.RequestID != "req_real" || last.Status != 502 || last.Fallback == nil {
				t.Errorf("%s replica ends with %+v", name, last)
			}
			if own := replica.Latest("bob", archived...); own != nil {
				t.Errorf("%s replica shows bob %+v", name, own)
			}
			if refusals := budgetRefusalsIn(replica.Latest("ann", archived...)); refusals != 500 {
				t.Errorf("%s replica counts %d refusals", name, refusals)
			}
		}
		if time.Sleep(ArchiveLife + time.Second); len(a.Lines(t.Context())) != 0 {
			t.Error("the failures did not expire")
		}
	})
}

func TestAClientsMistakeWritesNothing(t *testing.T) {
	store := &jsonStorage{}
	r, a := replicaOn(store)
	r.Add(failedTurn("ann", "listed", "req_1", wire.BadParam("input", "is wrong")))
	if a.Close(t.Context()); store.writes != 0 || len(r.Latest("ann")) != 1 {
		t.Errorf("stored %s, and shows %+v", store.stored, r.Latest("ann"))
	}
}

func TestReplicasShareFailuresAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &jsonStorage{isAway: true}
		one, a := replicaOn(store)
		two, b := replicaOn(store)
		defer a.Close(t.Context())
		defer b.Close(t.Context())
		one.Add(failedTurn("ann", "listed", "req_1", wire.ShuttingDown()))
		time.Sleep(archivePause / 2)
		two.Add(failedTurn("ann", "listed", "req_2", wire.ShuttingDown()))
		time.Sleep(time.Minute)
		store.Lock()
		store.isAway = false
		store.Unlock()
		time.Sleep(2 * foldWindow)
		one.Add(failedTurn("ann", "listed", "req_3", wire.ShuttingDown()))
		got := one.Latest("ann", a.Lines(t.Context())...)
		if len(got) != 2 || got[0].Count() != 1 || got[1].Count() != 2 || got[1].RequestID != "req_2" || got[1].EarlierIDs[0] != "req_1" {
			t.Errorf("%+v", got)
		}
	})
}
