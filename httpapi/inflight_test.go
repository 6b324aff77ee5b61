package httpapi

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/statefuld/statefuld/internal/testkit"
)

var largeInput = strings.Repeat("x", 600<<10)

func largeBody(fields string) string {
	return fmt.Sprintf(`{"model":"m",%s"input":%q}`, fields, largeInput)
}

// tightRig has room for one large request.
func tightRig(t *testing.T) *rig {
	return newRig(t, config{Options: Options{MaxRequestSize: 1 << 20, MaxInFlight: 1 << 20}})
}

func postEncoded(r *rig, encoding, body string) testkit.HTTPReply {
	var packed bytes.Buffer
	switch encoding {
	case "gzip":
		w := gzip.NewWriter(&packed)
		_, _ = w.Write([]byte(body))
		testkit.Must(r.t, w.Close())
	case "zstd":
		w, err := zstd.NewWriter(&packed)
		testkit.Must(r.t, err)
		_, _ = w.Write([]byte(body))
		testkit.Must(r.t, w.Close())
	default:
		packed.WriteString(body)
	}
	c := r.client()
	c.Header.Set("Content-Encoding", encoding)
	return c.Do(http.MethodPost, "/responses", packed.String())
}

func TestBudgetIsHeldUntilATurnEnds(t *testing.T) {
	for name, hold := range map[string]func(*testkit.Client){
		"socket": func(c *testkit.Client) {
			c.Send(`"input":%q`, largeInput)
			c.ReadUntil("response.output_text.delta")
		},
		"background": func(c *testkit.Client) { c.Do(http.MethodPost, "/responses", largeBody(`"background":true,`)) },
	} {
		t.Run(name, func(t *testing.T) {
			r, resume, called := tightRig(t), make(chan struct{}), make(chan struct{})
			r.up.Then(func(w http.ResponseWriter, request testkit.Request) {
				close(called)
				testkit.Paused("one two", resume)(w, request)
			})
			hold(r.client())
			<-called
			wantLargeRefusedAndSmallServed(t, r)
			close(resume)
			for _, encoding := range []string{"identity", "gzip", "zstd"} {
				testkit.Eventually(t, encoding+" fits", func() bool { return postEncoded(r, encoding, largeBody("")).Status == http.StatusOK })
			}
		})
	}
}

func wantLargeRefusedAndSmallServed(t *testing.T, r *rig) {
	for _, encoding := range []string{"identity", "gzip", "zstd"} {
		if reply := postEncoded(r, encoding, largeBody("")); reply.Status != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "" {
			t.Errorf("%s got %d %.200s", encoding, reply.Status, reply.Body)
		}
		if reply := postEncoded(r, encoding, `{"model":"m","input":"small"}`); reply.Status != http.StatusOK {
			t.Errorf("a small %s request got %s", encoding, reply.Body)
		}
	}
	c := r.client()
	if turn := c.Ask(`"input":%q,"stream_id":"a"`, largeInput); turn.Code() != "server_busy" || turn.Last().Get("stream_id").Str() != "a" {
		t.Errorf("a socket got %s", turn)
	}
	c.Must(`"input":"small"`)

	codex := r.client()
	codex.Header.Set("Originator", "codex_cli_rs")
	codex.Header.Set("Thread-Id", "thread")
	for _, wait := range []string{"try again in 2s", "try again in 5s"} {
		if turn := codex.Ask(`"input":%q`, largeInput); turn.Code() != "rate_limit_exceeded" || !strings.Contains(turn.Error().Get("message").Str(), wait) {
			t.Errorf("Codex got %s, want %q", turn, wait)
		}
	}
	if !strings.Contains(r.log.String(), "in flight is full") {
		t.Errorf("the log has no cause: %s", r.log.String())
	}
}

func TestBadMessagesGiveBackTheBudget(t *testing.T) {
	r := tightRig(t)
	c := r.client()
	for _, start := range []string{`"type":"dance"`, `"type":"response.create","stream_id":7`, `"type":"response.create","x":"` + largeInput + `"`} {
		c.SendRaw(fmt.Sprintf(`{%s,"input":%q}`, start, largeInput))
		c.Read()
		if reply := postEncoded(r, "identity", largeBody("")); reply.Status != http.StatusOK {
			t.Errorf("after %.50s: %s", start, reply.Body)
		}
		testkit.Eventually(t, "the budget is free", func() bool {
			claim := r.room.Claim()
			defer claim.Release()
			return claim.Take(1<<20) == nil
		})
	}
}
