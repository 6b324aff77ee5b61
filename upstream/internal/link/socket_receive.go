package link

import (
	"context"
	"io"
)

// readMessages fills the inbox of a socket's only lane, and returns why it cannot go on.
// It runs for an idle socket too, to answer pings and to notice the end.
func (s *socket) readMessages(inbox *inbox) error {
	limit := s.pool.endpoint.MaxEventSize
	for {
		s.waitForRoom(inbox)
		_, source, err := s.ws.Reader(context.Background()) // Closing the socket ends the wait.
		if err != nil {
			return err
		}
		message, err := io.ReadAll(io.LimitReader(source, limit+1))
		if err != nil {
			return err
		}
		if int64(len(message)) > limit {
			return errTooLarge
		}
		inbox.put(message)
	}
}

// waitForRoom holds the upstream back while the borrower is slow to take its messages.
func (s *socket) waitForRoom(inbox *inbox) {
	for inbox.isFull() && !s.hasEnded() {
		s.frames.pause()
		select {
		case <-inbox.room:
		case <-s.life.Done():
		}
		s.frames.resume()
	}
}

func (s *socket) onPing(_ context.Context, payload []byte) (libraryAnswers bool) {
	s.frames.QueuePong(payload)
	return false
}

func (s *socket) onPong(_ context.Context, payload []byte) {
	if string(payload) != uploadMark {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lanes { // Any of them may have a request that waits behind the upload.
		l.inbox.news.raise()
	}
}
