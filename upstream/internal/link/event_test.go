package link

import (
	"fmt"
	"testing"

	"github.com/statefuld/statefuld/internal/wire"
)

func TestAnAnswerRemembersThatTheFarSideRanATool(t *testing.T) {
	for kind, want := range map[string]bool{wire.MCPCall: true, wire.SearchCall: true, wire.FunctionCall: false} {
		var a answer
		a.see(fmt.Appendf(nil, `{"type":"response.output_item.added","item":{"type":%q}}`, kind))
		a.see(fmt.Appendf(nil, `{"type":"response.in_progress","response":{"id":%q}}`, wire.NewID(wire.Stored).String()))
		if a.relayed.HasRunTools != want || a.relayed.Revision != 1 {
			t.Errorf("after a %s: %+v", kind, a.relayed)
		}
	}
}
