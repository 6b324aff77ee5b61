package httpapi

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// A trap is a log's output that panics once.
type trap struct{ sprung atomic.Bool }

func (t *trap) Write(p []byte) (int, error) {
	if !t.sprung.Swap(true) {
		panic("a bug")
	}
	return len(p), nil
}

// oneTurnAtATime makes a turn that keeps its slot block the next.
func oneTurnAtATime() Options {
	return Options{Team: team.Policy{Keys: map[string]team.Rules{"*": {MaxConcurrentTurns: 1}}}, Keys: []Key{{Name: "ann", Secret: "sk-one"}}}
}

func TestAPanicFailsOnlyItsTurn(t *testing.T) {
	post := func(mode string) func(*rig, string) testkit.Turn {
		return func(r *rig, fields string) testkit.Turn {
			return r.client().Do("POST", "/responses", `{"model":"m","stream":true,`+mode+fields+`}`).Turn()
		}
	}
	for name, ask := range map[string]func(*rig, string) testkit.Turn{
		"http": post(""), "background": post(`"background":true,`),
		"socket": func(r *rig, fields string) testkit.Turn { return r.client().Ask("%s", fields) },
	} {
		t.Run(name, func(t *testing.T) {
			// The upstream's client logs that it has left out a tool, in the middle of the turn.
			r := newRig(t, config{Options: oneTurnAtATime(), upstream: upstream.Options{API: "chat", Logger: slog.New(slog.NewTextHandler(&trap{}, nil))}})
			fields := fmt.Sprintf(`"input":"go","conversation":%q`, r.mustDo("POST", "/conversations", "").Body.Get("id").Str())
			if turn := ask(r, fields+`,"tools":[{"type":"web_search"}]`); turn.Code() != "server_error" {
				t.Fatal(turn)
			}
			testkit.Eventually(t, "the turn is logged", func() bool { return strings.Contains(r.log.String(), "status=500") })
			wantWords(t, r.log.String(), `level=ERROR msg=panic cause="a bug" request_id=req_`, "(*trap).Write", "fault=statefuld")
			if turn := ask(r, fields); turn.Status() != "completed" {
				t.Errorf("the next turn: %s", turn)
			}
		})
	}
}

func TestAPanicAtTheEndOfATurnReleasesWhatItHolds(t *testing.T) {
	o := oneTurnAtATime()
	o.MaxRequestSize, o.Advise = 2000, func(*Error) string { panic("a bug") }
	r := newRig(t, config{Options: o})
	r.up.Then(testkit.Say(strings.Repeat("long ", 1000)))
	c, conversation := r.client(), r.mustDo("POST", "/conversations", "").Body.Get("id").Str()
	if turn := c.Ask(`"input":"go","conversation":%q`, conversation); turn.Code() != "server_error" {
		t.Fatal(turn)
	}
	c.Must(`"input":"go","conversation":%q`, conversation)
	wantWords(t, r.log.String(), "msg=panic")
}

// A brittleWriter panics when it is given some bytes.
type brittleWriter struct {
	unwrappingWriter
	at string
}

func (w brittleWriter) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(w.at)) {
		panic("a bug")
	}
	return w.ResponseWriter.Write(p)
}

func TestAPanicInAKeepaliveFailsItsTurn(t *testing.T) {
	r := newRig(t, config{
		Options: Options{Keepalive: time.Millisecond},
		middleware: wrapping(func(w http.ResponseWriter) http.ResponseWriter {
			return brittleWriter{unwrappingWriter{w}, "keepalive"}
		}),
	})
	r.up.Then(func(w http.ResponseWriter, request testkit.Request) {
		testkit.Eventually(t, "a keepalive panics", func() bool { return strings.Contains(r.log.String(), "msg=panic") })
		testkit.Say("late")(w, request)
	})
	if turn := r.client().Do("POST", "/responses", `{"model":"m","input":"go","stream":true}`).Turn(); turn.Code() != "server_error" {
		t.Error(turn)
	}
}

func TestAPanicOutsideATurnIsA500(t *testing.T) {
	r := newRig(t, config{})
	r.router.GET("/bug", r.admitted(r.admitClient, func(*request) (rawjson.Value, error) { panic("a bug") }))
	if reply := r.client().Do("GET", "/bug", ""); reply.Status != http.StatusInternalServerError {
		t.Errorf("got %d", reply.Status)
	}
	wantWords(t, r.log.String(), "msg=panic", "panic_test.go", "path=/bug status=500")
}
