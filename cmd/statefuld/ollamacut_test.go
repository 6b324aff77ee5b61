package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestOllamaCutsAContext(t *testing.T) {
	t.Parallel()
	ollama := startOllama(t, "tiny-text.gguf", "OLLAMA_CONTEXT_LENGTH=2048")
	for _, api := range []string{"responses", "chat", "messages"} {
		c := startServer(t, "--upstream", ollama, "--upstream-api", api, "--profile", "ollama").client("k")
		long := "[" + strings.Repeat(testkit.User(strings.Repeat("a ", 150))+","+testkit.Assistant("OK")+",", 20) + testkit.User("Well?") + "]"
		t.Run(api+"/a long history is refused before any text", func(t *testing.T) {
			if turn := c.Ask(`"input":%s`, long); turn.Code() != "context_length_exceeded" || turn.Text() != "" {
				t.Errorf("got %s", turn.Last())
			}
		})
		t.Run(api+"/usage shows that one message was cut", func(t *testing.T) {
			reply := c.Do(http.MethodPost, "/v1/responses", fmt.Sprintf(`{"model":"m","input":%q}`, strings.Repeat("word ", 500)))
			if reply.Body.Get("error", "code").Str() != "context_length_exceeded" {
				t.Errorf("got %s", reply.Body)
			}
		})
		t.Run(api+"/a thread ends only at the window", func(t *testing.T) {
			if read := talkToOllama(t, c, `"truncation":"disabled"`); len(read) == ollamaTurns || read[len(read)-1] < 1800 {
				t.Errorf("the model read %v", read)
			}
		})
		for _, field := range []string{`"truncation":"auto"`, `"context_management":[{"type":"compaction"}]`} {
			t.Run(api+"/"+field, func(t *testing.T) {
				// Ollama's own cut would keep every late turn near the window.
				read := talkToOllama(t, c, field)
				if len(read) != ollamaTurns || !slices.ContainsFunc(read[9:], func(tokens int) bool { return tokens < 1400 }) {
					t.Errorf("the model read %v", read)
				}
			})
		}
	}
}

const ollamaTurns = 14

// talkToOllama streams a thread until it overflows, and returns the input tokens of each answer.
func talkToOllama(t *testing.T, c *testkit.Client, field string) (read []int) {
	parent := "null"
	for range ollamaTurns {
		turn := c.Ask(`"previous_response_id":%s,"input":%q,%s`, parent, strings.Repeat("a ", 100), field)
		if turn.Code() == "context_length_exceeded" {
			break
		}
		if turn.Text() != "Hello from tiny llama." {
			t.Fatalf("got %s", turn.Last())
		}
		parent, read = string(turn.Last().Get("response", "id")), append(read, turn.Last().Get("response", "usage", "input_tokens").Count())
	}
	t.Log(read)
	return read
}
