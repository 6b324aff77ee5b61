package delta_test

import (
	"testing"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestReasoningCarriesItsOrigin(t *testing.T) {
	signed, marked := seal.Data{Signature: "S"}, seal.Data{Origin: "further"}
	for encrypted, want := range map[string]seal.Data{
		"":                           {Origin: "here"},
		`,"encrypted_content":"OWN"`: {Origin: "here", Encrypted: []byte(`"OWN"`)},
		`,"encrypted_content":"` + signed.String() + `"`: {Origin: "here", Signature: "S"},
		`,"encrypted_content":"` + marked.String() + `"`: {Origin: "here", Encrypted: rawjson.Quote(marked.String())},
	} {
		stream := delta.NewStream(delta.Options{}, delta.StepOptions{Origin: "here"})
		var turn testkit.Turn
		for _, e := range testkit.Events(`{"type":"reasoning","summary":[{"type":"summary_text","text":"Hm."}]`+encrypted+`}`, testkit.Assistant("Hi")) {
			turn.Add(stream.Push([]byte(e))...)
		}
		turn.Add(stream.End()...)
		if items := turn.Items(); items[0].Get("encrypted_content").Str() != want.String() || items[1].Get("encrypted_content") != nil {
			t.Errorf("got %s, want the seal %+v", items, want)
		}
		for _, item := range stream.Result(time.Now()).Output {
			if item.UpstreamID != "" {
				t.Errorf("the upstream's id %s could reach another upstream", item.UpstreamID)
			}
		}
	}
}
