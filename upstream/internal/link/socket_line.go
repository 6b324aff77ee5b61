package link

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// The bits of a frame's first byte, from RFC 6455 and RFC 7692.
const (
	continuationFrame, textFrame, binaryFrame = 0x0, 0x1, 0x2
	finalBit, deflateBit                      = 0x80, 0x40
	pingFrame, pongFrame                      = finalBit | 0x9, finalBit | 0xA
)

var errHungUp = errors.New("the connection was closed")

// A line is the connection under the WebSocket library. It knows how long the link
// has been quiet, and it writes our frames. The library cannot be used for that: it
// closes the socket if a ping or a pong waits five seconds behind a slow upload.
type line struct {
	conn    io.ReadWriteCloser
	writing sync.Mutex // keeps each frame whole

	opened   time.Time
	lastLife atomic.Int64 // as a duration since opened
	paused   atomic.Bool  // we are not reading, so quiet says nothing about the link
}

func newLine(conn io.ReadWriteCloser) *line { return &line{conn: conn, opened: time.Now()} }

func (l *line) Read(p []byte) (int, error) {
	n, err := l.conn.Read(p)
	if n > 0 {
		l.noteLife()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errHungUp // The library would take these for the end of a message, and pass half of one as whole.
	}
	return n, err
}

// Write takes one whole frame. The only one that the library writes is a close frame.
func (l *line) Write(frame []byte) (int, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.conn.Write(frame)
}

func (l *line) Close() error { return l.conn.Close() }

// writeFrame masks and writes a payload of less than 64 KiB.
func (l *line) writeFrame(first byte, payload []byte) error {
	const maskedBit, longLength, maxHeader = 0x80, 126, 8
	frame := append(make([]byte, 0, maxHeader+len(payload)), first, maskedBit|byte(min(len(payload), longLength)))
	if len(payload) >= longLength {
		frame = binary.BigEndian.AppendUint16(frame, uint16(len(payload)))
	}
	var mask [4]byte
	rand.Read(mask[:])
	frame = append(frame, mask[:]...)
	for i, b := range payload {
		frame = append(frame, b^mask[i%len(mask)])
	}
	_, err := l.Write(frame)
	return err
}

func (l *line) noteLife() { l.lastLife.Store(int64(time.Since(l.opened))) }

// quiet returns the time since the last sign of life.
func (l *line) quiet() time.Duration {
	if l.paused.Load() {
		return 0
	}
	lastLife := time.Duration(l.lastLife.Load())
	return time.Since(l.opened) - lastLife
}

// pause stops the count of quiet, and resume starts it afresh.
func (l *line) pause() { l.paused.Store(true) }

func (l *line) resume() {
	l.noteLife()
	l.paused.Store(false)
}
