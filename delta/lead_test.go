package delta_test

import (
	"testing"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestALeadingItemWaitsForTheAnswer(t *testing.T) {
	s, turn := delta.New(delta.Options{}), testkit.Turn{}
	s.Internal().LeadWith([]byte(`{"type":"compaction","encrypted_content":"x"}`))
	turn.Add(s.Push([]byte(created), []byte(`{"type":"error","error":{"message":"busy"}}`))...)
	if len(turn.Items()) > 0 || !s.Restart() {
		t.Fatalf("a failed call brought it out: %s", turn)
	}
	for _, event := range testkit.Events(testkit.Assistant("hello")) {
		turn.Add(s.Push([]byte(event))...)
	}
	turn.Add(s.Terminal(time.Now())...)
	if items := turn.Items(); len(items) != 2 || items[0].Get("type").Str() != "compaction" || turn.Text() != "hello" {
		t.Errorf("got %s", turn)
	}
}
