package wsconn

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/statefuld/statefuld/internal/testkit"
)

// A recorder is a connection that counts its writes.
type recorder struct {
	bytes.Buffer
	writes, largest int
	err             error
}

func (r *recorder) Write(p []byte) (int, error) {
	r.writes, r.largest = r.writes+1, max(r.largest, len(p))
	n, _ := r.Buffer.Write(p)
	return n, r.err
}

// nextFrame takes a frame apart.
func (r *recorder) nextFrame() (kind Kind, from Side, payload []byte) {
	header := r.Next(2)
	length, mask := int(header[1]&0x7f), make([]byte, 4)
	switch length {
	case 126:
		length = int(binary.BigEndian.Uint16(r.Next(2)))
	case 127:
		length = int(binary.BigEndian.Uint32(r.Next(8)[4:]))
	}
	if header[1]&0x80 != 0 {
		from, mask = Client, r.Next(4)
	}
	for i, b := range r.Next(length) {
		payload = append(payload, b^mask[i%4])
	}
	return Kind(header[0]), from, payload
}

func TestFramesOfEveryLengthFromBothSides(t *testing.T) {
	text := bytes.Repeat([]byte("seven b"), batchSize)
	for _, side := range []Side{Server, Client} {
		for _, edge := range []int{2, 126, batchSize - 20, batchSize - 6, 3 * batchSize} {
			for length := edge - 2; length < edge+12; length++ {
				var conn recorder
				testkit.Must(t, NewWriter(&conn, side).WriteBatch(func(b *Batch) {
					b.Add(Text, text[:length])
					b.Add(Text, text[:length/3], nil, text[length/3:length])
				}))
				for range 2 {
					if kind, from, got := conn.nextFrame(); kind != Text || from != side || !bytes.Equal(got, text[:length]) {
						t.Fatalf("side %d sent %d bytes, and %d came from side %d: %.20q", side, length, len(got), from, got)
					}
				}
				if conn.largest > batchSize || length < 200 && conn.writes != 1 {
					t.Errorf("two frames of %d bytes took %d writes of up to %d", length, conn.writes, conn.largest)
				}
			}
		}
	}
}

func TestNoFrameFollowsTheClosingOne(t *testing.T) {
	var conn recorder
	w := NewWriter(&conn, Server)
	_, err := w.Write([]byte{0x88, 0})
	testkit.Must(t, err)
	if err := w.WriteFrame(Text|Final, []byte("{}")); !errors.Is(err, net.ErrClosed) || conn.Len() != 2 {
		t.Errorf("sent %q (%v)", conn.Bytes(), err)
	}
}

func TestNothingFollowsHalfAFrame(t *testing.T) {
	conn := recorder{err: io.ErrClosedPipe}
	w := NewWriter(&conn, Server)
	for range 2 {
		if err := w.WriteFrame(Text|Final, make([]byte, 3*batchSize)); !errors.Is(err, conn.err) || conn.writes != 1 {
			t.Errorf("got %v after %d writes", err, conn.writes)
		}
	}
}

func TestTheLatestPongsWaitBehindAMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var conn recorder
		w, want := NewWriter(&conn, Server), "\x81\x02{}"
		testkit.Must(t, w.WriteBatch(func(b *Batch) {
			payload := []byte{0} // The library reuses its buffer too.
			for n := range byte(2 * maxWaitingControls) {
				payload[0] = n
				w.QueuePong(payload)
				w.QueuePing()
				if n >= maxWaitingControls {
					want += "\x8a\x01" + string(payload)
				}
			}
			synctest.Wait()
			b.Add(Text|Final, []byte("{}"))
		}))
		w.Wait()
		w.QueuePing()
		w.Wait()
		if want += "\x89\x00"; conn.String() != want {
			t.Errorf("got %q, want %q", conn.Bytes(), want)
		}
	})
}

// BenchmarkLargeFrame shows in its allocations that a frame is not copied whole.
func BenchmarkLargeFrame(b *testing.B) {
	payload := []byte(strings.Repeat("x", 24<<20))
	for name, side := range map[string]Side{"server": Server, "client": Client} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(payload)))
			b.ReportAllocs()
			w := NewWriter(io.Discard, side)
			for b.Loop() {
				testkit.Must(b, w.WriteFrame(Text|Final, payload))
			}
		})
	}
}
