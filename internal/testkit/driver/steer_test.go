package driver

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// A steered request gets several responses, where the oracle expects one, so steering has a run of its own.
// Steers race with every part of an answer. Each must reach the model once and in order, or else come back.
func TestRandomSteers(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			s := newSteering(t, seed)
			for range turnsInRun / 4 {
				s.play()
			}
		})
	}
}

// A steering is one thread that is steered at random.
type steering struct {
	t        *testing.T
	dice     dice
	api      string
	provider *testkit.Upstream
	client   *testkit.Client

	parent string   // the latest response
	owed   []string // the outputs of its calls
	sent   int
	wanted []string // the steers that have not come back
}

func newSteering(t *testing.T, seed uint64) *steering {
	s := &steering{t: t, dice: dice{rand.New(rand.NewPCG(seed, 0))}, provider: testkit.NewUpstream(t)}
	s.api = pick(s.dice, []string{"responses", "chat", "messages"})
	serve := func(url string, o upstream.Options) *server {
		return newServer(t, "memory", upstream.Routes{
			Providers: []upstream.Provider{{Name: "p", URL: url, Options: o}}, Models: []upstream.Model{{Name: "m", Provider: "p"}},
		}, httpapi.Search{})
	}
	near := serve(s.provider.URL, upstream.Options{API: s.api})
	if s.dice.oneIn(2) {
		near = serve(near.url+"/v1", upstream.Options{API: "websocket", Key: keySecret})
	}
	s.client = testkit.NewClient(t, near.url, keySecret)
	return s
}

// answer makes the model hold its first answer at a random event, until resume is closed.
func (s *steering) answer(resume <-chan struct{}) {
	callsTool, pause, before := s.dice.oneIn(2), s.dice.IntN(10), s.sent
	s.provider.Always(func(w http.ResponseWriter, r testkit.Request) {
		said := speech{thought: "hm", text: "some words", function: toolName, bill: tokens{5, 5}}
		if callsTool && !strings.Contains(string(r.Body), fmt.Sprintf("steer-%d-", before)) {
			said.callID = fmt.Sprint("call_", r.N)
		}
		events := slices.Concat(dialects[s.api](said))
		at := min(pause+1, len(events))
		testkit.Stream(events[:at]...)(w, r)
		select {
		case <-resume:
			testkit.Stream(events[at:]...)(w, r)
		case <-r.Context().Done():
		}
	})
}

func (s *steering) request() {
	parent := "null"
	if s.parent != "" {
		parent = string(rawjson.Quote(s.parent))
	}
	s.client.Send(`"previous_response_id":%s,"tools":[{"type":"function","name":%q}],"input":[%s]`,
		parent, toolName, strings.Join(append(s.owed, testkit.User("go")), ","))
}

// play sends a request and some steers, and reads until nothing more is to come.
func (s *steering) play() {
	resume := make(chan struct{})
	s.answer(resume)
	s.request()
	events := s.client.ReadUntil("response.in_progress")
	target, unanswered := events[0].Get("response", "id").Str(), 1+s.dice.IntN(3)
	for range unanswered {
		s.wanted = append(s.wanted, fmt.Sprintf("steer-%d-", s.sent))
		s.client.SendRaw(fmt.Sprintf(`{"type":"response.steer","previous_response_id":%q,"input":"steer-%d-"}`, target, s.sent))
		s.sent++
	}
	resumeAt, queued := s.dice.IntN(unanswered+1), 0
	for unanswered > 0 || queued > 0 || events != nil {
		if unanswered == resumeAt {
			close(resume)
			resumeAt = -1
		}
		e := s.client.Next()
		switch e.Get("type").Str() {
		case "response.steer.accepted":
			unanswered, queued = unanswered-1, queued+1
		case "response.steer.pending":
			queued--
		case "response.steer.failed":
			unanswered--
			s.wanted = slices.DeleteFunc(s.wanted, func(text string) bool { return text == e.Get("steer", "input").Str() })
		case "response.created":
			events, queued = testkit.Turn{}, 0
		case "closed", "error", "response.failed":
			s.t.Fatalf("got %s after %s", e, events)
		}
		events = s.follow(events, e)
	}
	if resumeAt >= 0 {
		close(resume)
	}
	if len(s.owed) == 0 {
		s.checkContext()
	}
}

// follow adds an event to the response that is running, if it is one of its own. It returns nil once that has ended.
func (s *steering) follow(events testkit.Turn, e rawjson.Value) testkit.Turn {
	if target := e.Get("steer", "previous_response_id").Str(); events == nil || target != "" && (len(events) == 0 || target != events[0].Get("response", "id").Str()) {
		return events
	}
	if events = append(events, e); events.Status() == "" {
		return events
	}
	testkit.Must(s.t, events.Check(false))
	s.parent, s.owed = events.ID(), nil
	for _, item := range events.Items() {
		if id := item.Get("call_id").Str(); id != "" {
			s.owed = append(s.owed, testkit.Output(id, "done"))
		}
	}
	return nil
}

var steerText = regexp.MustCompile(`steer-\d+-`)

func (s *steering) checkContext() {
	if read := steerText.FindAllString(string(s.provider.Last().Body), -1); !slices.Equal(read, s.wanted) {
		s.t.Fatalf("on %s the model read %q, want %q", s.api, read, s.wanted)
	}
}
