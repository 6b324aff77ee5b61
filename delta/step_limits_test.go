package delta_test

import (
	"fmt"
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestAnAnswerExactlyAtALimitIsIncomplete(t *testing.T) {
	for name, c := range map[string]struct {
		limits        delta.Limits
		input, output int
		want          string
	}{
		"at the output limit": {delta.Limits{Output: 5}, 10, 5, wire.Incomplete},
		"at the total limit":  {delta.Limits{Total: 15}, 10, 5, wire.Incomplete},
		"below both":          {delta.Limits{Output: 6, Total: 16}, 10, 5, wire.Completed},
		"past both":           {delta.Limits{Output: 4, Total: 14}, 10, 5, wire.Completed},
		"nothing is counted":  {delta.Limits{}, 0, 0, wire.Completed},
	} {
		step := delta.NewWriter(delta.Options{}).Step(delta.StepOptions{})
		step.StopsAt(c.limits)
		end := fmt.Sprintf(`{"type":"response.completed","response":{"usage":{"input_tokens":%d,"output_tokens":%d}}}`, c.input, c.output)
		asEvents([]string{deltaOf("output_text", 0, "Hi"), end})(step)
		if got := step.Result().Outcome.Status; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
