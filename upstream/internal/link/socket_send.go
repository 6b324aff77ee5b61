package link

import (
	"context"
	"io"
	"time"
)

// lastWordsTime is how long the reader may go on after a write has failed.
const lastWordsTime = time.Second

// Send writes one message. If it fails, or ctx ends in the middle, the socket is
// closed, but Next still gives the messages that came before. A nil error does not
// mean that the message has arrived.
func (c *Conn) Send(ctx context.Context, message io.Reader) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	stop := context.AfterFunc(ctx, c.Close)
	c.sending.Lock()
	defer c.sending.Unlock()
	if !c.hasEnded() {
		err := c.writer.writeMessage(message)
		if err == nil && stop() {
			return nil
		}
		c.end(err)
	}
	stop()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return c.failure()
}

// writePiece writes one frame of a message.
func (c *Conn) writePiece(first byte, payload []byte) error {
	err := c.writeFrame(first, payload)
	if err != nil || first&finalBit != 0 {
		// A last piece is no sign of life, as a small message fits into the buffers of a dead link.
		return err
	}
	c.line.noteLife()
	// Buffers on the way can hold minutes of a slow upload, and a later ping would wait
	// behind all of it. Pings inside the message are answered as the upload goes on.
	return c.writeFrame(pingFrame, []byte(uploadMark))
}

func (c *Conn) writeFrame(first byte, payload []byte) error {
	// An upstream that pings but never reads would otherwise hold the turn for ever.
	stalled := time.AfterFunc(c.pool.endpoint.IdleTimeout, func() { c.end(errNotTaken) })
	err := c.line.writeFrame(first, payload)
	stalled.Stop()
	if err != nil {
		// An upstream that hangs up on a message may have said why. The reader ends the socket after that.
		select {
		case <-c.life.Done():
		case <-time.After(lastWordsTime):
		}
	}
	return err
}
