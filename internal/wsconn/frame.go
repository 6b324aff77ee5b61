package wsconn

import (
	"crypto/rand"
	"encoding/binary"
	"math"
	"sync"
)

// A Kind is the first byte of a frame: an opcode and its flags, from RFC 6455 and RFC 7692.
type Kind byte

// The opcodes and the flags. Pings and pongs are always whole.
const (
	Continuation Kind = 0x0
	Text         Kind = 0x1
	Binary       Kind = 0x2
	Deflated     Kind = 0x40
	Final        Kind = 0x80
	Ping              = Final | 0x9
	Pong              = Final | 0xA
)

// batchSize is the most that is gathered for one write.
const batchSize = 64 << 10

// batches keeps idle sockets from each holding a buffer.
var batches = sync.Pool{New: func() any { return &Batch{buffer: make([]byte, 0, batchSize)} }}

// A Batch gathers frames in a buffer of a fixed size. Small frames share one system
// call, and a large one passes through the buffer without ever being copied whole.
type Batch struct {
	writer *Writer
	buffer []byte
	mask   [4]byte // of the frame that is being added, if a client writes it
}

// Add adds one frame, whose payload is all the parts in a row. It leaves them as they are.
func (b *Batch) Add(kind Kind, parts ...[]byte) {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	b.addHeader(kind, length)
	offset := 0
	for _, part := range parts {
		b.addPayload(part, offset)
		offset += len(part)
	}
}

func (b *Batch) addHeader(kind Kind, length int) {
	const in16Bits, in64Bits, maskedBit, longestHeader = 126, 127, 0x80, 14
	if len(b.buffer)+longestHeader > batchSize {
		b.flush()
	}
	b.buffer = append(b.buffer, byte(kind))
	lengthAt := len(b.buffer)
	switch {
	case length < in16Bits:
		b.buffer = append(b.buffer, byte(length))
	case length <= math.MaxUint16:
		b.buffer = binary.BigEndian.AppendUint16(append(b.buffer, in16Bits), uint16(length))
	default:
		b.buffer = binary.BigEndian.AppendUint64(append(b.buffer, in64Bits), uint64(length))
	}
	if b.writer.side == Client {
		b.buffer[lengthAt] |= maskedBit
		rand.Read(b.mask[:])
		b.buffer = append(b.buffer, b.mask[:]...)
	}
}

// addPayload adds the part of a payload that begins at offset.
func (b *Batch) addPayload(part []byte, offset int) {
	for len(part) > 0 && b.writer.err == nil {
		if len(b.buffer) == batchSize {
			b.flush()
		}
		room := b.buffer[len(b.buffer):batchSize]
		n := copy(room, part)
		if b.writer.side == Client {
			for i := range room[:n] {
				room[i] ^= b.mask[(offset+i)&3]
			}
		}
		b.buffer, part, offset = b.buffer[:len(b.buffer)+n], part[n:], offset+n
	}
}

func (b *Batch) flush() {
	if w := b.writer; w.err == nil && len(b.buffer) > 0 {
		_, w.err = w.conn.Write(b.buffer)
	}
	b.buffer = b.buffer[:0]
}
