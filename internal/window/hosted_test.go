package window

import (
	"reflect"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestASealedMCPCallCountsOnce(t *testing.T) {
	call := rawjson.Value(`{"type":"mcp_call","server_label":"s","name":"n","arguments":"{}","output":"RESULT"}`)
	carrier := seal.Carrier([]seal.Call{tools.SealMCPCall(call, "a")})
	if tokens, told := estimateItem(carrier), Transcribe([]wire.Item{{JSON: carrier}}); tokens != 0 || !reflect.ValueOf(told).IsZero() {
		t.Errorf("its carrier adds %d tokens and %v", tokens, told)
	}
}
