package codex

import (
	"cmp"
	"time"
)

// CodeStop is the code of a failed response at which every version of Codex ends
// its turn and shows the message as it is. Other codes are retried, or hide the message.
const CodeStop = "invalid_prompt"

// maxDelay is the longest wait that Codex is asked for. A person is better told
// of a longer one than left to watch it.
const maxDelay = 5 * time.Minute

// backoff has a wait for each failure in a row. It is shorter than Codex's own
// five retries, after which Codex would leave its socket for good.
var backoff = [...]time.Duration{2 * time.Second, 5 * time.Second, 15 * time.Second, 40 * time.Second}

// retryDelay returns how long Codex should wait after a number of failures in a
// row, from 1. asked is the upstream's own delay, or 0. If retry is false, Codex
// must be stopped.
func retryDelay(failures int, asked time.Duration) (delay time.Duration, retry bool) {
	if failures > len(backoff) {
		return 0, false
	}
	return cmp.Or(asked, backoff[failures-1]), true
}
