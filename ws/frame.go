package ws

import (
	"encoding/binary"
	"math"
	"net"
	"slices"
	"sync"
	"time"
)

// The socket writes its own frames, and leaves only the closing one to the library. A
// server's frames are neither masked nor, here, compressed, so each is a header and its bytes.
// The library would take three locks and a write for each, and a model sends one for every token.

// The first bytes of whole frames, from RFC 6455.
const textFrame, pingFrame, pongFrame = 0x81, 0x89, 0x8A

// batchSize is the most that is gathered for one write, and what a client must take
// within the stall timeout.
const batchSize = 64 << 10

// batches keeps idle sockets from each holding a buffer.
var batches = sync.Pool{New: func() any { return new(make([]byte, 0, batchSize)) }}

func appendHeader(b []byte, kind byte, length int) []byte {
	const in16Bits, in64Bits = 126, 127
	switch {
	case length < in16Bits:
		return append(b, kind, byte(length))
	case length <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(b, kind, in16Bits), uint16(length))
	}
	return binary.BigEndian.AppendUint64(append(b, kind, in64Bits), uint64(length))
}

// exclusively lets write put frames on the connection, with no others among them. A failure closes the connection.
func (c *rawConn) exclusively(write func() error) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.saidGoodbye {
		return net.ErrClosed
	}
	err := write()
	if err != nil {
		_ = c.Close() // The reader notices, and ends the rest.
	}
	return err
}

// writeMessages writes a text frame for each payload. Most of an event's cost is its system call, so they share one.
func (c *rawConn) writeMessages(payloads [][]byte) error {
	const longestHeader = 10
	pooled, _ := batches.Get().(*[]byte)
	defer batches.Put(pooled)
	batch := *pooled
	for _, payload := range payloads {
		batch = appendHeader(batch, textFrame, len(payload))
		if len(batch)+len(payload)+longestHeader <= batchSize {
			batch = append(batch, payload...)
			continue
		}
		if err := c.write(batch); err != nil {
			return err
		}
		if err := c.write(payload); err != nil {
			return err
		}
		batch = batch[:0]
	}
	return c.write(batch)
}

// Write takes the library's closing frame, which no other frame may follow.
func (c *rawConn) Write(p []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.saidGoodbye = true
	return len(p), c.write(p)
}

func (c *rawConn) write(p []byte) error {
	for piece := range slices.Chunk(p, batchSize) {
		if err := c.renewWriteDeadline(); err != nil {
			return err
		}
		if _, err := c.Conn.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// renewWriteDeadline gives the client the stall timeout from now. A deadline that was set
// a moment ago is as good, and setting one for every token would show in the profile.
func (c *rawConn) renewWriteDeadline() error {
	const moment = 60 // as a fraction of the timeout
	if time.Since(c.deadlineSetAt) < stallTimeout/moment {
		return nil
	}
	c.deadlineSetAt = time.Now()
	return c.SetWriteDeadline(c.deadlineSetAt.Add(stallTimeout))
}
