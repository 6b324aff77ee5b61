package delta_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/statefuld/statefuld/delta"
)

// A gateway that puts the whole answer in its last event gives a client no
// deltas to show. The repaired stream has them.
func Example() {
	show := func(events [][]byte) {
		for _, raw := range events {
			var event struct{ Type, Delta string }
			if err := json.Unmarshal(raw, &event); err != nil {
				panic(err)
			}
			fmt.Println(strings.TrimSpace(event.Type + " " + event.Delta))
		}
	}

	stream := delta.New(delta.Options{})
	show(stream.Push([]byte(`{"type":"response.completed","response":{"output":[{"type":"message","content":"Hello"}]}}`)))
	show(stream.End())
	result := stream.Result(time.Now()) // save result.Output here, before the client can ask for it
	show(stream.Terminal(time.Now()))
	fmt.Println(result.Repairs)

	// Output:
	// response.created
	// response.in_progress
	// response.output_item.added
	// response.content_part.added
	// response.output_text.delta Hello
	// response.output_text.done
	// response.content_part.done
	// response.output_item.done
	// response.completed
	// [missing_deltas missing_added missing_done missing_start malformed_item]
}
