package upstream

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// A cuttingServer answers like Ollama, with the window and the count that a test sets.
type cuttingServer struct {
	*Client
	window, read, calls, lookups atomic.Int64
}

func newCuttingServer(t *testing.T, profile string) *cuttingServer {
	s, up := &cuttingServer{}, testkit.NewUpstream(t)
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		if r.URL.Path == "/api/ps" {
			s.lookups.Add(1)
			fmt.Fprintf(w, `{"models":[{"name":"other:latest","context_length":8},{"name":"m:latest","context_length":%d}]}`, s.window.Load())
			return
		}
		s.calls.Add(1)
		testkit.Stream(testkit.Chunk(`{"content":"Hi"}`), strings.Replace(testkit.Finish("stop"), "11", fmt.Sprint(s.read.Load()), 1), "[DONE]")(w, r)
	})
	s.Client = newClient(t, up.URL, Options{API: "chat", Profile: profile})
	return s
}

func ofWords(count int) Request {
	return Request{Fields: object(`{"model":"m"}`), Context: []wire.Item{{JSON: rawjson.Value(testkit.User(strings.Repeat("word ", count)))}}}
}

func TestWindowThatWasRaisedIsNoticed(t *testing.T) {
	s := newCuttingServer(t, "ollama")
	s.window.Store(1000)
	for range 2 {
		if answer, err := s.Ask(t.Context(), ofWords(3000), nil); answer.Overflow == nil || answer.Overflow.Excess() != 3 || s.calls.Load() != 1 {
			t.Fatalf("got %v after %d calls", err, s.calls.Load())
		}
	}
	s.window.Store(4000)
	if _, err := s.Ask(t.Context(), ofWords(3000), nil); err != nil {
		t.Error(err)
	}
}

func TestNoCutIsSuspectedWithoutAWindow(t *testing.T) {
	for profile, lookups := range map[string]int64{"ollama": 1, "plain": 0} {
		s := newCuttingServer(t, profile)
		s.read.Store(5)
		if _, err := s.Ask(t.Context(), ofWords(3000), nil); err != nil || s.lookups.Load() != lookups {
			t.Errorf("%s: got %v after %d look-ups", profile, err, s.lookups.Load())
		}
	}
}

func TestCutThatShowsOnlyAfterAStreamedAnswer(t *testing.T) {
	for _, canShorten := range []bool{false, true} {
		s, r := newCuttingServer(t, "ollama"), ofWords(900)
		s.window.Store(1000)
		s.read.Store(600)
		r.CanShorten = canShorten
		if answer, err := s.Ask(t.Context(), r, unsent{delta.NewWriter(delta.Options{})}); (err == nil) != canShorten || answer.Overflow != nil {
			t.Errorf("CanShorten %v: got %v", canShorten, err)
		}
		r.Context = append(r.Context, ofWords(1).Context...)
		if answer, err := s.Ask(t.Context(), r, nil); answer.Overflow == nil || s.calls.Load() != 1 {
			t.Errorf("the next turn got %v after %d calls", err, s.calls.Load())
		}
	}
}
