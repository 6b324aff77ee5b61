package httpapi

import (
	"errors"
	"net/http"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// fillingRedis returns a server whose Redis fills up while the model gives its first answer.
func fillingRedis(t *testing.T) (*rig, *testkit.Redis) {
	redis := testkit.NewRedis(t)
	r := newRig(t, config{store: redis.URL})
	r.up.Then(func(w http.ResponseWriter, request testkit.Request) {
		redis.CLI("config", "set", "maxmemory", "1")
		testkit.Say("paid for")(w, request)
	})
	return r, redis
}

func TestAnAnswerThatCannotBeStoredIsGivenAndNotRetried(t *testing.T) {
	t.Parallel()
	r, _ := fillingRedis(t)
	_, err := r.sdk("sk-one").Responses.New(t.Context(), ask("go"), option.WithMaxRetries(2))
	e, isRefused := errors.AsType[*openai.Error](err)
	if !isRefused || e.StatusCode != http.StatusServiceUnavailable || e.Code != wire.CodeStore || e.Response.Header.Get("X-Should-Retry") != "false" ||
		wire.MessageText(rawjson.Value(e.RawJSON()).Get("output").First()) != "paid for" {
		t.Errorf("got %v", err)
	}
	if reply := r.client().Do("POST", "/responses", `{"model":"m","input":"go"}`); reply.Header.Get("X-Should-Retry") == "false" || r.up.Last().N != 1 {
		t.Errorf("a turn that has cost nothing may be retried, but got %s after %d calls", reply.Body, r.up.Last().N)
	}
}

func TestASaveOutlastsAShortOutage(t *testing.T) {
	t.Parallel()
	for _, isInConversation := range []bool{false, true} {
		r, redis := fillingRedis(t)
		c, conversation := r.client(), "null"
		if isInConversation {
			conversation = string(r.mustDo("POST", "/conversations", "{}").Body.Get("id"))
		}
		c.Send(`"input":"go","conversation":%s`, conversation)
		testkit.Eventually(t, "the save fails", func() bool { return r.up.Last().N == 1 && !r.store.Health().Up })
		redis.CLI("config", "set", "maxmemory", "0")
		turn := c.Read()
		if turn.Status() != wire.Completed {
			t.Fatalf("got %s", turn.Last())
		}
		r.mustDo("GET", "/responses/"+turn.ID(), "")
	}
}
