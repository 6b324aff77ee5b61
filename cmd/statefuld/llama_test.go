package main

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// startLlama runs a real llama-server with a model whose weights play a fixed answer.
func startLlama(t *testing.T, model string) string { return startLlamaWithWindow(t, model, 65536) }

func startLlamaWithWindow(t *testing.T, model string, tokens int) string {
	addr := testkit.FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	testkit.NewProcess(t, addr, testkit.Program(t, "llama-server"), "-m", testkit.Path(t, "testdata", "models", model),
		"--host", host, "--port", port, "--offline", "--jinja", "-c", strconv.Itoa(tokens), "--threads", "1", "--parallel", "1").Start()
	c := testkit.NewClient(t, "http://"+addr, "")
	testkit.Eventually(t, "the model is loaded", func() bool { return c.Do(http.MethodGet, "/health", "").Status == http.StatusOK })
	return c.URL + "/v1"
}

func TestLlamaServer(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"responses", "chat", "messages"} {
		t.Run(api+"/tool", func(t *testing.T) {
			t.Parallel()
			const tools = `"tools":[{"type":"function","name":"get_weather","parameters":{"type":"object","properties":{"location":{"type":"string"}}}}]`
			c := startServer(t, "--upstream", startLlama(t, "tiny-tool.gguf"), "--upstream-api", api, "--profile", "plain").client("k")
			first := c.Must(`"input":"weather?",` + tools)
			if calls := first.Content().Calls; len(calls) != 1 || calls[0] != `get_weather {"location": "San Francisco"}` {
				t.Fatalf("calls %q", calls)
			}
			second := c.Must(`"previous_response_id":%q,"input":[%s],`+tools, first.ID(), testkit.Output(first.Items()[1].Get("call_id").Str(), "fog"))
			tokens := func(turn testkit.Turn) int { return turn.Last().Get("response", "usage", "input_tokens").Count() }
			if tokens(second) <= tokens(first) {
				t.Errorf("the model read %d tokens, and then %d", tokens(first), tokens(second))
			}
		})
		t.Run(api+"/codex", func(t *testing.T) {
			t.Parallel()
			testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
				url := startServer(t, "--upstream", startLlama(t, "tiny-think.gguf"), "--upstream-api", api, "--profile", "plain").URL + "/v1"
				o.Instructions = "Be brief." // The tiny model reads a byte at a time, and Codex's own prompt takes it many seconds.
				codex := o.Start(t, url)
				first, second := codex.Say("hello"), codex.Say("again")
				if second.Text != "Hello from tiny llama." || !strings.HasPrefix(second.Reasoning, "Pondering") || second.Tokens <= 2*first.Tokens {
					t.Errorf("got %+v, and then %+v", first, second)
				}
			})
		})
	}
}
