package httpapi

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// The requests have the form that opencode 1.19.5 sends. It asks for neither a summary nor
// encrypted_content, and sends back only the latter, with no id and no content.
func TestOpencodesStepsKeepTheirReasoning(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{upstream: upstream.Options{API: "chat"}})
	c := r.client()
	input := []string{`{"role":"user","content":[{"type":"input_text","text":"find files"}]}`}
	var thoughts []string
	for step := range 4 {
		thought, callID := fmt.Sprint("Thought ", step), fmt.Sprint("call_", step)
		r.up.Then(testkit.Stream(
			testkit.Chunk(`{"reasoning_content":%q}`, thought),
			testkit.Chunk(`{"tool_calls":[{"index":0,"id":%q,"function":{"name":"glob","arguments":"{}"}}]}`, callID),
			testkit.Finish("tool_calls"),
		))
		turn := c.Must(`"store":false,"tools":[{"type":"function","name":"glob"}],"input":[%s]`, strings.Join(input, ","))
		var sent []string
		for message := range r.up.Last().Body.Get("messages").Elements() {
			if message.Get("role").Str() == "assistant" {
				sent = append(sent, message.Get("reasoning_content").Str())
			}
		}
		if !slices.Equal(sent, thoughts) {
			t.Fatalf("step %d sent the reasoning %q, want %q", step, sent, thoughts)
		}
		thoughts = append(thoughts, thought)
		input = append(input, fmt.Sprintf(`{"type":"reasoning","encrypted_content":%s,"summary":[]}`, turn.Items()[0].Get("encrypted_content")),
			testkit.Call(callID, "glob", "{}"), testkit.Output(callID, "none"))
	}
}
