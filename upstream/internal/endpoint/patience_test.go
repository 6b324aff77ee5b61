package endpoint

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
)

// A slowBody sends its start at once, and then a beat after each minute, a number of times.
type slowBody struct {
	ctx         context.Context
	start, beat string
	beats       int
}

func (b *slowBody) Read(p []byte) (int, error) {
	if start := b.start; start != "" {
		b.start = ""
		return copy(p, start), nil
	}
	var next <-chan time.Time
	if b.beats--; b.beats >= 0 {
		next = time.After(time.Minute)
	}
	select {
	case <-next:
		return copy(p, b.beat), nil
	case <-b.ctx.Done():
		return 0, b.ctx.Err()
	}
}

// A sayer translates each event's delta into running text.
type sayer struct {
	step     *delta.Step
	mayPause bool
}

func (s sayer) Translate(data rawjson.Value) { s.step.Say(data.Get("delta").Text(), nil) }
func (sayer) Finished() bool                 { return false }
func (sayer) End()                           {}
func (s sayer) MayPause() bool               { return s.mayPause }

// untilFailure reads an answer in a bubble, and returns how it failed and after how long.
func untilFailure(t *testing.T, idle time.Duration, body slowBody, read func(*Events) Answer) (kind failure.Kind, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		x := (&Endpoint{Config: Config{IdleTimeout: idle, MaxEventSize: 1 << 20}}).newExchange(t.Context())
		body.ctx, x.reply = x.ctx, &http.Response{Body: io.NopCloser(&body)}
		answer, step, began := read(newEvents(x)), delta.NewWriter(delta.Options{}).Step(delta.StepOptions{}), time.Now()
		err := answer.Wait()
		for ; err == nil; err = answer.Wait() {
			answer.Write(step)
		}
		if f, ok := errors.AsType[*failure.Upstream](err); ok {
			kind, took = f.Kind, time.Since(began)
		}
	})
	return kind, took
}

const (
	wordEvent = `data: {"type":"response.output_text.delta","delta":"word "}` + "\n\n"
	lifeEvent = `data: {"type":"response.in_progress","response":{"id":"r","output":[]}}` + "\n\n"
	comment   = ": ping\n\n"
)

func TestAStallEnds(t *testing.T) {
	const idle = 10*time.Minute + time.Second
	readers := map[string]func(*Events) Answer{
		"repaired":   func(e *Events) Answer { return Repaired(e) },
		"translated": func(e *Events) Answer { return Translated(e, func(s *delta.Step) Translator { return sayer{step: s} }) },
	}
	for name, c := range map[string]struct {
		idle time.Duration
		body slowBody
		kind failure.Kind
		took time.Duration
	}{
		"before any output":          {idle, slowBody{start: lifeEvent}, failure.Silent, idle},
		"in a text":                  {idle, slowBody{start: wordEvent}, failure.Cut, midTextSilence},
		"with a short timeout":       {time.Second, slowBody{start: wordEvent}, failure.Silent, time.Second},
		"with an endless one":        {math.MaxInt64, slowBody{start: wordEvent}, failure.Cut, midTextSilence},
		"with events":                {idle, slowBody{start: lifeEvent, beat: lifeEvent, beats: 99}, failure.Silent, 3 * idle},
		"with comments":              {idle, slowBody{start: comment, beat: comment, beats: 99}, failure.Silent, 3 * idle},
		"with comments in a text":    {idle, slowBody{start: wordEvent, beat: comment, beats: 99}, failure.Silent, 3 * idle},
		"after a long and slow text": {idle, slowBody{start: wordEvent, beat: wordEvent, beats: 99}, failure.Cut, 99*time.Minute + midTextSilence},
	} {
		for api, read := range readers {
			if kind, took := untilFailure(t, c.idle, c.body, read); kind != c.kind || took != c.took {
				t.Errorf("%s, %s: %q after %v", name, api, kind, took)
			}
		}
	}
}

func TestAPauseThatTheAPIExplainsGetsTheIdleTimeout(t *testing.T) {
	kind, took := untilFailure(t, time.Hour, slowBody{start: strings.Repeat(wordEvent, 2)}, func(e *Events) Answer {
		return Translated(e, func(s *delta.Step) Translator { return sayer{s, true} })
	})
	if kind != failure.Silent || took != time.Hour {
		t.Errorf("%q after %v", kind, took)
	}
}
