package wsconn

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// A Record is one binary message under [LinkV2]. On the wire it is a varint, with the op in its
// lowest three bits and the lane above them, and then the data.
//
// A lane is like a socket of its own: its requests are answered in order, and it can hang up. The
// client opens one by using a new number, and never uses the number of one that has hung up.
type Record struct {
	Op   Op
	Lane uint64
	Data []byte
}

// An Op says what a record is.
type Op uint8

// These go both ways. A request or an event is cut into pieces, so that other lanes get their turns
// in between. The data of all the pieces that go one way is one zstd stream.
const (
	Piece Op = iota
	LastPiece
)

// The server sends these.
const (
	Patch     Op = iota + LastPiece + 1 // an event, as a [Patcher] gives it
	SamePatch                           // likewise
	Draining                            // the server takes no more requests on this socket, in any lane
)

// The client sends these.
const (
	Credit Op = iota + Draining + 1 // the [Cost] of the events that have been taken, as a varint
	HangUp                          // nobody reads the lane any more
	Thread                          // the [ThreadHeaders] of the lane's next requests, written like a URL's query
)

const opBits = 3

const (
	// MaxLanes is how many lanes of a socket may be open at once.
	MaxLanes = 64
	// MaxPiece bounds the data of a record, before compression. With less than a whole
	// block of zstd, the tools that every request repeats would cost more.
	MaxPiece = maxBlock
	// LaneWindow is the [Cost] of a lane's events at which the server waits for credit. So a
	// lane that nobody reads never fills the socket, and never holds up the others.
	LaneWindow = 1 << 20
)

// maxRecord leaves room for data that compression has made a little longer.
const maxRecord = MaxPiece + 1<<10

// Cost returns about the memory of events that wait to be taken, given their number and their size in all.
func Cost(events, size int) int { return 64*events + size }

// A RecordWriter encodes the records that go one way on a socket. They must be sent in the same order.
type RecordWriter struct {
	side    Side
	message bytes.Buffer
	zstd    *zstd.Encoder // nil until a piece needs it; it writes to message
}

// NewRecordWriter returns a writer for a new socket.
func NewRecordWriter(side Side) *RecordWriter { return &RecordWriter{side: side} }

// Encode returns a record's message, which is valid until the next call.
func (w *RecordWriter) Encode(r Record) []byte {
	w.message.Reset()
	w.message.Write(binary.AppendUvarint(w.message.AvailableBuffer(), r.Lane<<opBits|uint64(r.Op)))
	if r.Op > LastPiece {
		w.message.Write(r.Data)
		return w.message.Bytes()
	}
	if w.zstd == nil {
		w.zstd = newEncoder(&w.message, w.side)
	}
	// The encoder fails only if its output does, and a buffer never fails.
	_, _ = w.zstd.Write(r.Data)
	_ = w.zstd.Flush()
	return w.message.Bytes()
}

// A RecordReader decodes the records that come one way on a socket. Its zero value is ready for use.
type RecordReader struct {
	message, piece bytes.Buffer
	zstd           *ZstdReader // nil until a piece needs it
}

// Decode reads a message to its end. The record's data is valid until the next call.
// After an error the reader is useless.
func (r *RecordReader) Decode(message io.Reader) (Record, error) {
	if err := readAtMost(&r.message, message, maxRecord); err != nil {
		return Record{}, err
	}
	head, err := binary.ReadUvarint(&r.message)
	if err != nil {
		return Record{}, fmt.Errorf("%w: a record names no lane", ErrDamaged)
	}
	record := Record{Op: Op(head & (1<<opBits - 1)), Lane: head >> opBits, Data: r.message.Bytes()}
	if record.Op > LastPiece {
		return record, nil
	}
	if r.zstd == nil {
		r.zstd = NewZstdReader()
	}
	r.zstd.Begin(&r.message)
	err = readAtMost(&r.piece, r.zstd, MaxPiece)
	record.Data = r.piece.Bytes()
	return record, err
}

func readAtMost(into *bytes.Buffer, source io.Reader, limit int64) error {
	into.Reset()
	n, err := into.ReadFrom(io.LimitReader(source, limit+1))
	if n > limit {
		return fmt.Errorf("%w: a record is larger than %d bytes", ErrDamaged, limit)
	}
	return err
}
