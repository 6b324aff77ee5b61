package loop

import (
	"net/http"
	"testing"
)

func TestChainIsBounded(t *testing.T) {
	header, hops := http.Header{}, 0
	for ; hops < 100; hops++ {
		var err error
		if header, err = NewMark().AddTo(header); err != nil {
			break
		}
	}
	if hops != maxMarks {
		t.Errorf("a chain of %d servers was let through", hops)
	}
}

func TestMarkIsFoundHoweverProxiesSplitTheHeader(t *testing.T) {
	ours, other := NewMark(), string(NewMark())
	header := http.Header{Header: {other}}
	if _, err := ours.AddTo(header); err != nil || header.Get(Header) != other {
		t.Errorf("got %v, and the request's own header is now %v", err, header)
	}
	header.Add(Header, other+" ,"+string(ours))
	if _, err := ours.AddTo(header); err == nil {
		t.Error("the loop was not noticed")
	}
}
