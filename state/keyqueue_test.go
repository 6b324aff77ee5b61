package state

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestQueueBehindAFailure(t *testing.T) {
	for ahead, want := range map[error]error{ErrUnavailable: ErrUnavailable, ErrNotFound: nil} {
		synctest.Test(t, func(t *testing.T) {
			var k keyQueues
			go func() {
				_ = k.do(t.Context(), "key", func() error {
					time.Sleep(time.Second)
					return ahead
				})
			}()
			synctest.Wait()
			if err := k.do(t.Context(), "key", func() error { return nil }); !errors.Is(err, want) {
				t.Errorf("behind %q, got %v", ahead, err)
			}
		})
	}
}
