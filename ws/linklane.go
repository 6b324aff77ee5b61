package ws

import (
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/internal/wsconn"
)

// creditTimeout is for a near side that neither takes a lane's events nor hangs up. It is long
// because megabytes of them may still be crossing a slow network.
const creditTimeout = 10 * time.Minute

// A linkLane is one of the lanes that a near side has opened.
type linkLane struct {
	link      *link
	number    uint64
	name      string
	ctx       context.Context // of its requests
	cancel    context.CancelFunc
	hasHungUp atomic.Bool

	// These are for the goroutine that reads the socket.
	header  http.Header
	arrival *arrival // nil between messages

	untaken  atomic.Int64 // the cost of the events for which no credit has come
	credited chan struct{}

	sending sync.Mutex
	patcher wsconn.Patcher
}

func (l *linkLane) credit(cost int64) {
	l.untaken.Add(-cost)
	select {
	case l.credited <- struct{}{}:
	default:
	}
}

func (l *linkLane) sendOnCredit(events [][]byte) error {
	for len(events) > 0 {
		room, n := l.awaitRoom(), 1
		for size := len(events[0]); n < len(events) && int64(wsconn.Cost(n, size)) < room; n++ {
			size += len(events[n])
		}
		if err := l.send(events[:n]); err != nil {
			return err
		}
		events = events[n:]
	}
	return nil
}

// awaitRoom returns what is left of the window. A server that stops does not wait, so that its last events go out.
func (l *linkLane) awaitRoom() int64 {
	for {
		room := wsconn.LaneWindow - l.untaken.Load()
		if room > 0 || l.ctx.Err() != nil {
			return room
		}
		select {
		case <-l.credited:
		case <-l.ctx.Done():
		case <-time.After(creditTimeout):
			_ = l.link.raw.Close() // The reader notices, and ends the rest.
		}
	}
}

// send writes events at once, and lets other lanes in after each piece's worth of them.
func (l *linkLane) send(events [][]byte) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	for offset := 0; len(events) > 0; {
		if l.hasHungUp.Load() {
			return net.ErrClosed
		}
		var plain, sent int
		err := l.link.raw.frames.WriteBatch(func(b *wsconn.Batch) {
			l.link.warnOfDraining(b)
			for size := 0; size < wsconn.MaxPiece && len(events) > 0; {
				record := l.recordOf(events[0], offset)
				sent += l.link.add(b, record)
				size += len(record.Data)
				if offset += len(record.Data); record.Op != wsconn.Piece {
					plain += len(events[0])
					events, offset = events[1:], 0
				}
			}
		})
		if err != nil {
			return err
		}
		if l.link.opts.Packed != nil {
			l.link.opts.Packed(plain, sent)
		}
	}
	return nil
}

// recordOf returns an event's next record, when the bytes before offset have gone.
func (l *linkLane) recordOf(event []byte, offset int) wsconn.Record {
	if offset == 0 {
		l.untaken.Add(int64(wsconn.Cost(1, len(event))))
		if op, patch, ok := l.patcher.Diff(event); ok {
			return wsconn.Record{Op: op, Lane: l.number, Data: patch}
		}
	}
	if rest := event[offset:]; len(rest) > wsconn.MaxPiece {
		return wsconn.Record{Op: wsconn.Piece, Lane: l.number, Data: rest[:wsconn.MaxPiece]}
	}
	return wsconn.Record{Op: wsconn.LastPiece, Lane: l.number, Data: event[offset:]}
}

// add returns about how many bytes the record takes on the wire.
func (k *link) add(b *wsconn.Batch, r wsconn.Record) int {
	const frameHeader = 2
	message := k.writer.Encode(r)
	b.Add(wsconn.Binary|wsconn.Final, message)
	return frameHeader + len(message)
}

// warnOfDraining comes before any refusal of a server that stops. Other lanes may keep the
// socket open for minutes, and the near side must not try the same one again.
func (k *link) warnOfDraining(b *wsconn.Batch) {
	if !k.saidDraining && k.refusesNew.Load() {
		k.saidDraining = true
		k.add(b, wsconn.Record{Op: wsconn.Draining})
	}
}
