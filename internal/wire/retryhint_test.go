package wire

import (
	"testing"
	"time"
)

func TestClientsReadOurDelayFirst(t *testing.T) {
	for message, want := range map[string]string{
		"Try again in 9 seconds.": "Try again in 9 seconds.",
		"Try again in 20ms.":      "retry after 20 ms. (Please try again in 9s.)",
		"Try again in 1m30s.":     "Try again in 1m30s. (Please try again in 9s.)",
	} {
		if got := WithRetryHint(message, 9*time.Second); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
