package httpapi

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A pause is what one try of a turn meets at a draining server.
type pause struct {
	hold  time.Duration // how long the turn waits here, unless the drain ends sooner
	delay time.Duration // how long Codex is then asked to wait before its next try
}

// pauses has a row for each try that Codex can afford. The first is short,
// because behind a balancer the next try may reach another replica. Together
// they outlast a drain of two minutes. Of Codex's five retries they leave one
// for the socket that was closed when the drain began.
var pauses = []pause{
	{hold: time.Second, delay: 2 * time.Second},
	{hold: 20 * time.Second, delay: 5 * time.Second},
	{hold: 20 * time.Second, delay: 15 * time.Second},
	{hold: 20 * time.Second, delay: 40 * time.Second},
}

// restartDelay is what Codex is asked to wait when the drain ends, so that the
// next process has time to start listening.
const restartDelay = 3 * time.Second

const maxWaitingThreads = 1 << 16

// The lobby is where Codex's turns wait while the server drains. Refused at
// once, Codex would spend its retries in seven seconds, and then move the thread
// to HTTP for good.
type lobby struct {
	pauses    []pause
	keepalive time.Duration
	drained   <-chan struct{}

	mu    sync.Mutex
	tries map[[sha256.Size]byte]int // by tenant and thread, since each try has a new socket
}

func newLobby(keepalive time.Duration, drained <-chan struct{}) *lobby {
	return &lobby{pauses: pauses, keepalive: keepalive, drained: drained, tries: map[[sha256.Size]byte]int{}}
}

// wait holds one try of a turn, and then fails it in the form that tells Codex
// when to try again. A thread that has no try left is stopped with the reason,
// which leaves it on the socket.
func (l *lobby) wait(ctx context.Context, tenant, thread string, send func([][]byte) error) error {
	p, canRetry := l.nextPause(tenant, thread)
	if !canRetry {
		return send(failedEvent(0, "invalid_prompt", "statefuld is still waiting for other turns to end before it restarts. Send your message again."))
	}
	held, keepalives := time.After(p.hold), time.Tick(l.keepalive)
	for sequence := 0; ; sequence++ {
		select {
		case <-held:
			return send(retryEvent(sequence, p.delay))
		case <-l.drained:
			return send(retryEvent(sequence, restartDelay))
		case <-ctx.Done():
			return wire.ShuttingDown()
		case <-keepalives:
			if err := send(event("keepalive", sequence)); err != nil {
				return err
			}
		}
	}
}

// nextPause counts a try of a thread. After the try that finds no pause left,
// the count starts afresh, as Codex's own does.
func (l *lobby) nextPause(tenant, thread string) (_ pause, found bool) {
	key := sha256.Sum256(fmt.Appendf(nil, "%q%q", tenant, thread))
	l.mu.Lock()
	defer l.mu.Unlock()
	tries := l.tries[key]
	if tries == len(l.pauses) {
		delete(l.tries, key)
		return pause{}, false
	}
	if len(l.tries) >= maxWaitingThreads {
		clear(l.tries)
	}
	l.tries[key] = tries + 1
	return l.pauses[tries], true
}

// retryEvent is worded as a rate limit, the one failure whose delay Codex obeys.
func retryEvent(sequence int, delay time.Duration) [][]byte {
	return failedEvent(sequence, wire.CodeRateLimit, fmt.Sprintf("statefuld is restarting. Please try again in %gs.", delay.Seconds()))
}

func failedEvent(sequence int, code, message string) [][]byte {
	reason := rawjson.Object{rawjson.Text("code", code), rawjson.Text("message", message)}
	response := rawjson.Object{rawjson.Text("object", "response"), rawjson.Text("status", wire.Failed), rawjson.Field("error", reason.Raw())}
	return event("response.failed", sequence, rawjson.Field("response", response.Raw()))
}

// event returns a batch of one event.
func event(kind string, sequence int, members ...rawjson.Member) [][]byte {
	head := rawjson.Object{rawjson.Text("type", kind), rawjson.Field("sequence_number", rawjson.Int(sequence))}
	return [][]byte{append(head, members...).Raw()}
}
