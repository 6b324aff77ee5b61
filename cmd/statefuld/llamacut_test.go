package main

import (
	"strings"
	"testing"
)

// The Responses API of llama-server calls every answer completed.
func TestLlamaServerCutsAnAnswer(t *testing.T) {
	t.Parallel()
	c := startServer(t, "--upstream", startLlamaWithWindow(t, "tiny-text.gguf", 512)).client("k")
	for _, row := range []struct{ members, status, text string }{
		{`"input":"hi"`, "completed", "Hello from tiny llama."},
		{`"input":"hi","max_output_tokens":6`, "completed", "Hello from tiny llama."},
		{`"input":"hi","max_output_tokens":2`, "incomplete", "Hello from"},
		{`"input":"` + strings.Repeat("h", 490) + `"`, "incomplete", "Hello from tiny"},
	} {
		turn := c.Ask("%s", row.members)
		if status := turn.Last().Get("response", "status").Str(); status != row.status || turn.Text() != row.text {
			t.Errorf("%.50s gave %s", row.members, turn.Last())
		}
	}
}

func TestLlamaServerCutsACall(t *testing.T) {
	t.Parallel()
	const members = `"input":"weather?","tools":[{"type":"function","name":"get_weather","parameters":{"type":"object","properties":{"location":{"type":"string"}}}}]`
	c := startServer(t, "--upstream", startLlama(t, "tiny-tool.gguf"), "--profile", "plain").client("k")
	for limit := range c.Must(members).Last().Get("response", "usage", "output_tokens").Count() - 1 {
		turn := c.Ask(members+`,"max_output_tokens":%d`, limit+1)
		calls := turn.Content().Calls
		if turn.Last().Get("response", "status").Str() != "incomplete" || len(calls) > 0 && calls[0] != `get_weather {"location": "San Francisco"}` {
			t.Errorf("a limit of %d gave %s", limit+1, turn.Last())
		}
	}
}
