package delta_test

import (
	"reflect"
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/testkit"
)

var sequenceNumber = regexp.MustCompile(`"sequence_number":\d+,|,"sequence_number":\d+`)

func TestPropertyARunOfDeltasIsReadAsEachWouldBe(t *testing.T) {
	testkit.Property(t, 500, func(t *rapid.T) {
		events := drawTrial(t, drawFaults(t)).events
		for i := range events {
			events[i] = sequenceNumber.ReplaceAllString(events[i], "")
		}
		got, gotResult := repair(delta.Options{}, events...)
		want, wantResult := repair(delta.Options{}, testkit.Unalike(events)...)
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(gotResult.Repairs, wantResult.Repairs) {
			t.Fatalf("got %s\nwant %s", got, want)
		}
	})
}

func TestARunOfDeltasKeepsToTheLimit(t *testing.T) {
	s, delivered := delta.New(delta.Options{MaxOutput: 10_000}), 0
	for ; !s.Done() && delivered < 10_000; delivered++ {
		s.Push([]byte(deltaOf("output_text", 0, "word ")))
	}
	if !s.Done() {
		t.Errorf("it took %d deltas", delivered)
	}
}
