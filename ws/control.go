package ws

import (
	"bytes"
	"context"
	"sync"
)

// The library gives a ping or a pong a few seconds to be written, and then closes
// the socket. Behind a large message to a slow client that is not enough, so the
// socket writes both itself, and they wait their turn like any message.

// maxWaitingControls bounds the frames that wait. The oldest is dropped, as the
// protocol asks only for an answer to the latest ping.
const maxWaitingControls = 16

// controls are the pings and pongs that wait to be written.
type controls struct {
	writers sync.WaitGroup

	mu      sync.Mutex
	waiting []control
}

type control struct {
	kind    byte
	payload []byte
}

func (s *socket) onPing(_ context.Context, payload []byte) (libraryAnswers bool) {
	s.raw.countControl(payload)
	s.sendControl(pongFrame, payload)
	return false
}

func (s *socket) onPong(_ context.Context, payload []byte) { s.raw.countControl(payload) }

// sendControl queues a frame, whose payload has at most 125 bytes. It does not block.
func (s *socket) sendControl(kind byte, payload []byte) {
	c := &s.controls
	c.mu.Lock()
	defer c.mu.Unlock()
	if kind == pingFrame && len(c.waiting) > 0 {
		return // The socket is not idle, and our pings must not crowd out a pong.
	}
	switch len(c.waiting) {
	case 0:
		c.writers.Go(s.writeControls)
	case maxWaitingControls:
		c.waiting = c.waiting[1:]
	}
	c.waiting = append(c.waiting, control{kind, bytes.Clone(payload)})
}

// writeControls writes the waiting frames between two messages.
func (s *socket) writeControls() {
	_ = s.raw.exclusively(func() error { // A failure has ended the socket.
		for _, c := range s.controls.take() {
			if err := s.raw.write(append(appendHeader(nil, c.kind, len(c.payload)), c.payload...)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *controls) take() []control {
	c.mu.Lock()
	defer c.mu.Unlock()
	frames := c.waiting
	c.waiting = nil
	return frames
}
