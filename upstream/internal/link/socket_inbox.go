package link

import (
	"sync"

	"github.com/statefuld/statefuld/internal/wsconn"
)

// An inbox is full when it has this many messages, or this many bytes.
const maxQueued, maxQueuedBytes = 1024, 1 << 20

// An inbox has the messages that have arrived and have not been taken.
type inbox struct {
	news signal // a message has come, or the upstream has read more of ours
	room signal // the inbox has been emptied

	freed func(cost int) // is told, under the lock, of the messages that are taken or dropped

	mu       sync.Mutex
	messages [][]byte
	size     int
	isIdle   bool // nobody has borrowed the lane, so messages are dropped
}

func newInbox() *inbox {
	return &inbox{news: make(signal, 1), room: make(signal, 1), freed: func(int) {}}
}

func (b *inbox) put(message []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.messages = append(b.messages, message)
	b.size += len(message)
	if b.isIdle {
		b.empty()
	} else {
		b.news.raise()
	}
}

func (b *inbox) take() [][]byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.empty()
}

// empty needs b.mu to be held.
func (b *inbox) empty() [][]byte {
	messages := b.messages
	b.freed(wsconn.Cost(len(messages), b.size))
	b.messages, b.size = nil, 0
	b.room.raise()
	return messages
}

func (b *inbox) cost() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return wsconn.Cost(len(b.messages), b.size)
}

func (b *inbox) isFull() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.messages) >= maxQueued || b.size >= maxQueuedBytes
}

// setIdle also empties the inbox, so that no exchange gets the leftovers of another.
func (b *inbox) setIdle(isIdle bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.isIdle = isIdle
	b.empty()
}

// A signal wakes the one goroutine that waits for it, now or at its next wait.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
