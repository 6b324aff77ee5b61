package wsconn

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"github.com/statefuld/statefuld/internal/testkit"
)

// onTheWire returns the messages as they cross the wire.
func onTheWire(t testing.TB, start func(io.Writer) *zstd.Encoder, messages ...[]byte) (compressed [][]byte) {
	var wire bytes.Buffer
	encoder := start(&wire)
	for _, message := range messages {
		_, err := encoder.Write(message)
		if err = errors.Join(err, encoder.Flush()); err != nil {
			t.Fatal(err)
		}
		compressed = append(compressed, bytes.Clone(wire.Next(wire.Len())))
	}
	return compressed
}

func wantMessages(t *testing.T, messages ...[]byte) {
	r := NewZstdReader()
	for i, piece := range onTheWire(t, NewZstdWriter, messages...) {
		r.Begin(iotest.DataErrReader(bytes.NewReader(piece)))
		if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, messages[i]) {
			t.Fatalf("message %d has %d bytes, and came as %d: %v", i, len(messages[i]), len(got), err)
		}
	}
}

func TestEachMessageEndsWhereItWasFlushed(t *testing.T) {
	var messages [][]byte
	for _, size := range []int{0, 1, maxBlock - 1, maxBlock, 0, maxBlock + 1, 2 * maxBlock, 3 * window, 5} {
		messages = append(messages, bytes.Repeat([]byte("seven b"), size)[:size])
	}
	wantMessages(t, messages...)
}

func TestDamageIsNamed(t *testing.T) {
	text := []byte(strings.Repeat("some words ", 100))
	whole := onTheWire(t, NewZstdWriter, text)[0]
	wide := onTheWire(t, func(w io.Writer) *zstd.Encoder {
		encoder, _ := zstd.NewWriter(w, zstd.WithWindowSize(2*window), zstd.WithEncoderConcurrency(1))
		return encoder
	}, text)[0]
	// A frame of a single segment has no window but its size, which here is 2 MiB.
	wideSegment := []byte("\x28\xb5\x2f\xfd\xa0\x00\x00\x20\x00\x08\x00\x00x")
	for _, c := range []struct {
		message []byte
		words   string
	}{{text, "magic"}, {whole[:len(whole)-1], "whole block"}, {whole[:2], "whole block"}, {wide, "window is larger"}, {wideSegment, "window is larger"}} {
		r := NewZstdReader()
		r.Begin(bytes.NewReader(c.message))
		if _, err := io.ReadAll(r); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("got %v, want a word on %q", err, c.words)
		}
	}
}

func TestAFailedConnectionIsNoDamage(t *testing.T) {
	whole, errCut := onTheWire(t, NewZstdWriter, []byte("some words"))[0], errors.New("cut")
	for size := range len(whole) + 1 {
		r := NewZstdReader()
		r.Begin(io.MultiReader(bytes.NewReader(whole[:size]), iotest.ErrReader(errCut)))
		if _, err := io.ReadAll(r); !errors.Is(err, errCut) || errors.Is(err, ErrDamaged) {
			t.Errorf("after %d bytes: %v", size, err)
		}
	}
}

// FuzzZstdReader takes its input both as the content of two messages and as their
// compressed form. What the ZstdReader accepts must be what zstd's own reader finds.
func FuzzZstdReader(f *testing.F) {
	seed := onTheWire(f, NewZstdWriter, []byte(`{"type":"response.create","input":"one"}`), []byte(`{"type":"response.create","input":"two"}`))
	f.Add(seed[0], seed[1])
	f.Add(seed[0][:9], seed[0][9:])
	f.Add([]byte{}, []byte("\x50\x2a\x4d\x18\x01\x00\x00\x00x"))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		wantMessages(t, first, second)

		const enough = 4 * window
		r := NewZstdReader()
		var got []byte
		for _, message := range [][]byte{first, second} {
			r.Begin(bytes.NewReader(message))
			content, err := io.ReadAll(io.LimitReader(r, enough))
			if err != nil && !errors.Is(err, ErrDamaged) {
				t.Fatalf("the error is not one of damage: %v", err)
			}
			if err != nil || len(content) == enough {
				return
			}
			got = append(got, content...)
		}
		reference, _ := zstd.NewReader(io.MultiReader(bytes.NewReader(first), bytes.NewReader(second)), zstd.WithDecoderConcurrency(1))
		want, _ := io.ReadAll(reference) // The stream has no end, which it takes for an error.
		if !bytes.Equal(got, want) {
			t.Errorf("got %d bytes, want %d", len(got), len(want))
		}
	})
}

// BenchmarkStream shows the speed of each side, and in its allocations what a socket holds.
func BenchmarkStream(b *testing.B) {
	source := testkit.RealSource(b)
	b.Run("write", func(b *testing.B) {
		b.SetBytes(int64(len(source)))
		for b.Loop() {
			onTheWire(b, NewZstdWriter, source)
		}
	})
	b.Run("read", func(b *testing.B) {
		b.SetBytes(int64(len(source)))
		piece := onTheWire(b, NewZstdWriter, source)[0]
		for b.Loop() {
			r := NewZstdReader()
			r.Begin(bytes.NewReader(piece))
			_, err := io.Copy(io.Discard, r)
			testkit.Must(b, err)
		}
	})
}
