package codex

import (
	"net/http"
	"testing"

	"github.com/statefuld/statefuld/internal/wire"
)

func TestAnOutageIsToldOnceAndNeverLast(t *testing.T) {
	p := livePolicy(http.Header{})
	notice, message := wire.Item{JSON: p.OutageNotice(nil)}, wire.Item{JSON: commentary("Done.")}
	thought, call := wire.Item{JSON: []byte(`{"type":"reasoning"}`)}, wire.Item{JSON: []byte(`{"type":"function_call","call_id":"c"}`)}
	for name, c := range map[string]struct {
		output []wire.Item
		want   bool
	}{
		"after a thought": {[]wire.Item{thought}, true}, "after a call": {[]wire.Item{message, call}, true},
		"after a message": {[]wire.Item{message, thought}, false}, "again": {[]wire.Item{notice}, false},
	} {
		if got := p.OutageNotice(c.output) != nil; got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
	if told := (Told{}).With(notice); !isNotice(notice.JSON) || len(told.texts) > 0 {
		t.Errorf("%s is remembered as %q", notice.JSON, told.texts)
	}
}
