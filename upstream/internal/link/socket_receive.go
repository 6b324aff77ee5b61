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
func (c *Conn) Next(ctx context.Context) ([][]byte, error) {
	patience := c.pool.endpoint.IdleTimeout
	for ctx.Err() == nil {
		hadEnded := c.hasEnded()
		messages := c.inbox.take()
		switch {
		case len(messages) > 0:
			return messages, nil
		case hadEnded:
			return nil, c.failure()
		}
		select {
		case <-c.inbox.news:
		case <-c.life.Done():
		case <-ctx.Done():
		case <-time.After(patience):
			c.Close()
			return nil, endpoint.Silent(patience)
		}
	}
	return nil, context.Cause(ctx)
}

// read fills the inbox, and returns why it cannot go on. It runs for an idle socket
// too, to answer pings and to notice the end.
func (c *Conn) read() error {
	limit := c.pool.endpoint.MaxEventSize
	for {
		c.waitForRoom()
		_, source, err := c.ws.Reader(context.Background()) // Closing the socket ends the wait.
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
		c.inbox.put(message)
	}
}

// waitForRoom holds the upstream back while the borrower is slow to take its messages.
func (c *Conn) waitForRoom() {
	for c.inbox.isFull() && !c.hasEnded() {
		c.line.pause()
		select {
		case <-c.inbox.room:
		case <-c.life.Done():
		}
		c.line.resume()
	}
}
