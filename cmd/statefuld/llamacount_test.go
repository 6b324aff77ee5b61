package main

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestLlamaServerCountsWhatItThenReads(t *testing.T) {
	t.Parallel()
	llama := startLlama(t, "tiny-text.gguf")
	for _, api := range []string{"responses", "messages"} {
		t.Run(api, func(t *testing.T) {
			c := startServer(t, "--upstream", llama, "--upstream-api", api).client("k")
			members := fmt.Sprintf(`"previous_response_id":%q,"instructions":"Be brief.","input":"two"`, c.Must(`"store":true,"input":"one"`).ID())
			count := c.Do(http.MethodPost, "/v1/responses/input_tokens", `{"model":"m",`+members+`}`)
			// Build 9222 can count only by its Messages API.
			if api == "responses" && testkit.NewClient(t, llama, "").Do(http.MethodPost, "/responses/input_tokens", `{"input":"hi"}`).Status == http.StatusNotFound {
				if count.Status != http.StatusNotImplemented {
					t.Errorf("llama-server cannot count, and we gave a %d: %s", count.Status, count.Body)
				}
				return
			}
			read := c.Must("%s", members).Last().Get("response", "usage", "input_tokens").Count()
			if count.Status != http.StatusOK || count.Body.Get("input_tokens").Count() != read {
				t.Errorf("the model read %d tokens, and the count was a %d: %s", read, count.Status, count.Body)
			}
		})
	}
}
