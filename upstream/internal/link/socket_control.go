package link

import (
	"bytes"
	"context"
)

// maxWaitingControls bounds the pings and pongs that wait. The oldest is dropped,
// as the protocol asks only for an answer to the latest ping.
const maxWaitingControls = 16

// uploadMark is the payload of the pings between the pieces of a large message.
// The pong to one shows that the upstream has read the message up to there.
const uploadMark = "u"

// A control is a ping or a pong.
type control struct {
	kind    byte
	payload []byte
}

func (c *Conn) onPing(_ context.Context, payload []byte) (libraryAnswers bool) {
	c.sendControl(control{kind: pongFrame, payload: bytes.Clone(payload)})
	return false
}

func (c *Conn) onPong(_ context.Context, payload []byte) {
	if string(payload) == uploadMark {
		c.inbox.news.raise()
	}
}

// sendControl queues a frame. It does not block.
func (c *Conn) sendControl(frame control) {
	for {
		select {
		case c.controls <- frame:
			return
		default:
		}
		select {
		case <-c.controls:
		default:
		}
	}
}

// writeControls writes the queued frames until the socket ends.
func (c *Conn) writeControls() {
	for {
		select {
		case frame := <-c.controls:
			// If the write fails, so will the reader, once it has taken the messages that came before.
			_ = c.line.writeFrame(frame.kind, frame.payload)
		case <-c.life.Done():
			return
		}
	}
}
