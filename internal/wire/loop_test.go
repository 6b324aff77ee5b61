package wire

import (
	"net/http"
	"testing"
)

func TestChainIsBounded(t *testing.T) {
	header, hops := http.Header{}, 0
	for ; hops < 100; hops++ {
		var err error
		if header, err = NewLoopMark().AddTo(header); err != nil {
			break
		}
	}
	if hops != maxMarks {
		t.Errorf("a chain of %d servers was let through", hops)
	}
}

func TestMarkIsFoundHoweverProxiesSplitTheHeader(t *testing.T) {
	ours, other := NewLoopMark(), string(NewLoopMark())
	header := http.Header{LoopHeader: {other}}
	if _, err := ours.AddTo(header); err != nil || header.Get(LoopHeader) != other {
		t.Errorf("got %v, and the request's own header is now %v", err, header)
	}
	header.Add(LoopHeader, other+" ,"+string(ours))
	if _, err := ours.AddTo(header); err == nil {
		t.Error("the loop was not noticed")
	}
}
