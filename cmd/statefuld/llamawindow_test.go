package main

import (
	"strings"
	"testing"
)

// The tiny model reads a byte as a token, so statefuld's estimates are several times too low for it.
func TestLlamaServerWithASmallWindow(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"responses", "chat", "messages"} {
		for name, field := range map[string]string{
			"truncation":  `"truncation":"auto"`,
			"on overflow": `"context_management":[{"type":"compaction"}]`,
			"threshold":   `"context_management":[{"type":"compaction","compact_threshold":1200}]`,
		} {
			t.Run(api+"/"+name, func(t *testing.T) {
				t.Parallel()
				talkPastTheWindow(t, api, field)
			})
		}
	}
}

// talkPastTheWindow runs a thread of about six times the window, with a field that is to make it fit.
func talkPastTheWindow(t *testing.T, api, field string) {
	const window, turns = 2048, 40
	message := strings.Repeat("word ", 6*window/turns/len("word "))
	c := startServer(t, "--upstream", startLlamaWithWindow(t, "tiny-text.gguf", window), "--upstream-api", api, "--profile", "plain").client("k")
	parent, shrinks, compactions, before := "null", 0, 0, 0
	for n := range turns {
		turn := c.Must(`"previous_response_id":%s,"input":%q,%s`, parent, message, field)
		if turn.Text() != "Hello from tiny llama." {
			t.Fatalf("turn %d gave %s", n, turn.Last())
		}
		read := turn.Last().Get("response", "usage", "input_tokens").Count()
		if read < before {
			shrinks++
		}
		if turn.Items()[0].Get("type").Str() == "compaction" {
			compactions++
		}
		parent, before = string(turn.Last().Get("response", "id")), read
	}
	t.Logf("in %d turns the input shrank %d times, with %d compactions", turns, shrinks, compactions)
	if shrinks < 5 || shrinks > turns/2 || (compactions == 0) != strings.Contains(field, "truncation") {
		t.Error("the context was not made to fit in the way that was asked for, a few turns apart")
	}
	if turn := c.Ask(`"previous_response_id":%s,"input":%q,%s`, parent, strings.Repeat("word ", window), field); turn.Code() != "context_length_exceeded" {
		t.Errorf("a message that cannot fit gave %s", turn.Last())
	}
}
