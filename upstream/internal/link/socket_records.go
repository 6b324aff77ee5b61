package link

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/wsconn"
)

// This file has what only a shared socket does: it writes and reads the records of [wsconn.LinkV2].

// A post is a record whose lane waits until it has been written.
type post struct {
	wsconn.Record
	from    *lane
	written chan struct{}
}

// writeRecords hands a message to the socket's writer, a piece at a time. Lanes that wait are served in turn.
func (l *lane) writeRecords(message io.Reader) error {
	if l.thread != l.sentThread {
		if err := l.post(wsconn.Thread, []byte(l.thread)); err != nil {
			return err
		}
		l.sentThread = l.thread
	}
	var piece bytes.Buffer
	for {
		piece.Reset()
		_, err := io.CopyN(&piece, message, wsconn.MaxPiece)
		if errors.Is(err, io.EOF) {
			return l.post(wsconn.LastPiece, piece.Bytes())
		}
		if err == nil {
			err = l.post(wsconn.Piece, piece.Bytes())
		}
		if err != nil {
			return err
		}
	}
}

// post returns when a record has been written. After an error, the writer may still be reading data.
func (l *lane) post(op wsconn.Op, data []byte) error {
	p := post{wsconn.Record{Op: op, Lane: l.number, Data: data}, l, make(chan struct{})}
	select {
	case l.socket.posts <- p:
	case <-l.life.Done():
	}
	select {
	case <-p.written:
		return nil
	case <-l.life.Done():
		return context.Cause(l.life)
	}
}

// credit tells the far side of events that have left the inbox, once they are worth a record.
func (l *lane) credit(cost int) {
	if l.uncredited += cost; l.uncredited >= wsconn.LaneWindow/4 {
		l.socket.notify(wsconn.Record{Op: wsconn.Credit, Lane: l.number, Data: binary.AppendUvarint(nil, uint64(l.uncredited))})
		l.uncredited = 0
	}
}

// notify sends a short record ahead of the pieces that wait. It does not block.
func (s *socket) notify(r wsconn.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notices = append(s.notices, r)
	s.hasNotices.raise()
}

func (s *socket) takeNotices() []wsconn.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	notices := s.notices
	s.notices = nil
	return notices
}

// writePosts writes all of the socket's records, and returns why it cannot go on. It has its own
// goroutine so that a lane can give up on a write that is stuck, and leave the socket whole.
func (s *socket) writePosts() error {
	records := wsconn.NewRecordWriter(wsconn.Client)
	for {
		var p post
		select {
		case p = <-s.posts:
		case <-s.hasNotices:
		case <-s.life.Done():
			return nil
		}
		// A lane that has hung up must be gone from the far side before another takes its place.
		for _, notice := range s.takeNotices() {
			if err := s.writeRecord(notice.Op, records.Encode(notice)); err != nil {
				return err
			}
		}
		if p.from == nil || p.from.hasEnded() {
			continue
		}
		if err := s.writeRecord(p.Op, records.Encode(p.Record)); err != nil {
			return err
		}
		close(p.written)
	}
}

// writeRecord cuts a record into frames, and marks an upload's progress about as often as on any other socket.
func (s *socket) writeRecord(op wsconn.Op, message []byte) error {
	kind := wsconn.Binary
	for ; len(message) > wsconn.PieceSize; kind, message = wsconn.Continuation, message[wsconn.PieceSize:] {
		if err := s.writePiece(kind, message[:wsconn.PieceSize]); err != nil {
			return err
		}
	}
	if err := s.writePiece(kind|wsconn.Final, message); err != nil || op != wsconn.Piece {
		return err
	}
	if s.unmarked += len(message); s.unmarked < wsconn.PieceSize {
		return nil
	}
	s.unmarked = 0
	return s.markProgress()
}

// readRecords fills the lanes' inboxes, and returns why it cannot go on. It never waits for a lane.
func (s *socket) readRecords() error {
	var records wsconn.RecordReader
	for {
		kind, source, err := s.ws.Reader(context.Background()) // Closing the socket ends the wait.
		if err != nil {
			return err
		}
		if kind != websocket.MessageBinary {
			return fmt.Errorf("%w: a message is text, and no record", wsconn.ErrDamaged)
		}
		record, err := records.Decode(source)
		if err != nil {
			return err
		}
		if record.Op == wsconn.Draining {
			s.isDraining.Store(true)
		} else if l := s.lane(record.Lane); l != nil { // Otherwise it has hung up.
			if err := l.receive(record); err != nil {
				return err
			}
		}
	}
}

// receive takes a record of the lane's. An error ends the socket.
func (l *lane) receive(r wsconn.Record) (err error) {
	limit := l.socket.pool.endpoint.MaxEventSize
	switch r.Op {
	case wsconn.Piece, wsconn.LastPiece:
		l.arriving = append(l.arriving, r.Data...)
	case wsconn.Patch, wsconn.SamePatch:
		if l.arriving, err = l.patcher.Apply(r.Op, r.Data); err != nil {
			return err
		}
	default:
		return fmt.Errorf("%w: a server sent a record that only a client may send", wsconn.ErrDamaged)
	}
	switch {
	case int64(len(l.arriving)) > limit:
		l.arriving = nil
		l.closeFor(errTooLarge)
		return nil
	case r.Op == wsconn.Piece:
		l.inbox.news.raise() // A large event on a slow network is no silence.
		return nil
	case int64(l.inbox.cost()) > 2*wsconn.LaneWindow+limit:
		return fmt.Errorf("%w: a lane's events came without credit", wsconn.ErrDamaged)
	case r.Op == wsconn.LastPiece:
		l.patcher.Note(l.arriving)
	}
	l.inbox.put(l.arriving)
	l.arriving = nil
	return nil
}
