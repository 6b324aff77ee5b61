package ws

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/statefuld/statefuld/internal/wsconn"
)

// A link is the far side of a socket under [wsconn.LinkV2]. This file reads its records, and linklane.go writes them.
type link struct {
	*socket

	// These are for the goroutine that reads the socket.
	reader   wsconn.RecordReader
	open     [wsconn.MaxLanes]*linkLane
	arriving int // the lanes that have a part of a message

	// These are guarded by the turn to write frames.
	writer       *wsconn.RecordWriter
	saidDraining bool
}

func newLink(s *socket) *link { return &link{socket: s, writer: wsconn.NewRecordWriter(wsconn.Server)} }

// readRecord acts on one binary message. An error ends the socket.
func (k *link) readRecord(ctx context.Context, source io.Reader, readBefore int64) error {
	k.raw.beginMessage()
	defer func() {
		if k.arriving == 0 {
			k.raw.endMessage()
		}
	}()
	record, err := k.reader.Decode(source)
	if err != nil {
		return err
	}
	place := slices.IndexFunc(k.open[:], func(l *linkLane) bool { return l != nil && l.number == record.Lane })
	switch record.Op {
	case wsconn.HangUp:
		if place >= 0 {
			k.closeLane(place)
		}
		return nil
	case wsconn.Credit:
		cost, n := binary.Uvarint(record.Data)
		if n <= 0 {
			return fmt.Errorf("%w: a credit has no amount", wsconn.ErrDamaged)
		}
		if place >= 0 {
			k.open[place].credit(int64(cost & (1<<48 - 1))) // The mask keeps the sum from overflowing at once.
		}
		return nil
	case wsconn.Piece, wsconn.LastPiece, wsconn.Thread:
		if place < 0 {
			if place, err = k.openLane(ctx, record.Lane); err != nil {
				return err
			}
		}
		if record.Op == wsconn.Thread {
			return k.open[place].setThread(record.Data)
		}
		return k.addPiece(k.open[place], record, k.raw.read.Load()-readBefore)
	default:
		return fmt.Errorf("%w: a client sent a record that only a server may send", wsconn.ErrDamaged)
	}
}

// openLane names a lane by its place, since the caller may keep something for each name until the socket closes.
func (k *link) openLane(ctx context.Context, number uint64) (place int, err error) {
	if place = slices.Index(k.open[:], nil); place < 0 {
		return 0, fmt.Errorf("%w: more than %d lanes are open", wsconn.ErrDamaged, wsconn.MaxLanes)
	}
	l := &linkLane{link: k, number: number, name: "#" + strconv.Itoa(place), credited: make(chan struct{}, 1)}
	_, l.header = wsconn.SplitThread(k.header)
	l.ctx, l.cancel = context.WithCancel(ctx)
	k.open[place] = l
	return place, nil
}

// closeLane does to a lane's requests what the end of a socket does.
func (k *link) closeLane(place int) {
	l := k.open[place]
	k.open[place] = nil
	l.hasHungUp.Store(true)
	l.cancel()
	if l.arrival != nil {
		l.arrival.release()
		k.arriving--
	}
}

func (k *link) closeLanes() {
	for place, l := range k.open {
		if l != nil {
			k.closeLane(place)
		}
	}
}

func (k *link) addPiece(l *linkLane, piece wsconn.Record, wireSize int64) error {
	if l.arrival == nil {
		l.arrival = k.newArrival()
		k.arriving++
	}
	l.arrival.wireSize += wireSize
	if err := l.arrival.add(bytes.NewReader(piece.Data)); err != nil || piece.Op != wsconn.LastPiece {
		return err
	}
	m := l.arrival.message()
	m.linkLane, l.arrival = l, nil
	k.arriving--
	k.handle(l.ctx, m)
	return nil
}

// setThread takes no header but those of a thread, and only values that a handshake could have had.
func (l *linkLane) setThread(data []byte) error {
	query, err := url.ParseQuery(string(data))
	thread, others := wsconn.SplitThread(http.Header(query))
	isValid := err == nil && len(others) == 0
	for _, values := range thread {
		isValid = isValid && httpguts.ValidHeaderFieldValue(strings.Join(values, ""))
	}
	if !isValid {
		return fmt.Errorf("%w: the headers of a lane's thread are not valid", wsconn.ErrDamaged)
	}
	_, l.header = wsconn.SplitThread(l.header)
	maps.Copy(l.header, thread)
	return nil
}
