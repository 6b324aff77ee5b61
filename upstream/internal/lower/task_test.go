package lower

import (
	"fmt"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestOnlyAPlainTaskBecomesText(t *testing.T) {
	const form = `{"type":"agent_message","author":"a","content":[{"type":"input_text","text":"Task:"},{"type":%q,%q:%q}]}`
	for task, isPlain := range map[string]bool{
		"Count the files.": true, "COUNT-THE-FILES": true, "gAAAA is how a token starts": true, strings.Repeat("数", 80): true,
		"gAAAAABo-x_9==": false, strings.Repeat("aZ9+", 30): false,
	} {
		item := wire.Item{JSON: fmt.Appendf(nil, form, "encrypted_content", "encrypted_content", task)}
		want := string(item.JSON)
		if isPlain {
			want = fmt.Sprintf(form, "input_text", "text", task)
		}
		got, err := undoOurChanges(wire.HeaderOf(item.JSON), item)
		if testkit.Must(t, err); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
