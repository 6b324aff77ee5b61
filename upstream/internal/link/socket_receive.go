package link

import (
	"context"
	"io"
	"time"

	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// Next waits for a message, and returns all that have arrived. They are valid until
// the next call. Those that came before the socket's end are given before its error.
// If ctx ends, the socket stays open. If the upstream is silent for the endpoint's
// idle timeout, the socket is closed.
func (s *socket) Next(ctx context.Context) ([][]byte, error) {
	patience := s.pool.endpoint.IdleTimeout
	for ctx.Err() == nil {
		hadEnded := s.hasEnded()
		messages := s.inbox.take()
		switch {
		case len(messages) > 0:
			return messages, nil
		case hadEnded:
			return nil, s.failure()
		}
		select {
		case <-s.inbox.news:
		case <-s.life.Done():
		case <-ctx.Done():
		case <-time.After(patience):
			s.Close()
			return nil, endpoint.Silent(patience)
		}
	}
	return nil, context.Cause(ctx)
}

// read fills the inbox, and returns why it cannot go on. It runs for an idle socket
// too, to answer pings and to notice the end.
func (s *socket) read() error {
	limit := s.pool.endpoint.MaxEventSize
	for {
		s.waitForRoom()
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
		s.inbox.put(message)
	}
}

// waitForRoom holds the upstream back while the borrower is slow to take its messages.
func (s *socket) waitForRoom() {
	for s.inbox.isFull() && !s.hasEnded() {
		s.frames.pause()
		select {
		case <-s.inbox.room:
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
	if string(payload) == uploadMark {
		s.inbox.news.raise()
	}
}
