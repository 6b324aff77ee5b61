package ws

import (
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func TestRefusalFindsALaneAfterTheInput(t *testing.T) {
	c, _ := serve(t, Options{Create: echo, MaxMessageSize: 1 << 10})
	turn := c.Ask(`"input":[{"stream_id":"no","text":%q}],"stream_id":"late"`, strings.Repeat(`\",}`, 1<<12))
	if turn.Code() != "request_too_large" || turn.Last().Get("stream_id").Str() != "late" {
		t.Errorf("got %s", turn)
	}
}

func FuzzOutline(f *testing.F) {
	for _, seed := range []string{`{}`, ` { "a" : [1,{"b":"}\\"}], "c":"\",", "d":null } `, `{"a":`, `]]{"a":1}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var o outline
		for i := range text {
			_, _ = o.Write(text[i : i+1])
		}
		got := o.object().Object().Raw()
		if !rawjson.IsObject(text) || len(text) > maxOutlineMember {
			return
		}
		if want := rawjson.Value(text).Object().Raw(); string(got) != string(want) {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
