package wsconn

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestRecordsComeBackExactly(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random, noise := rand.New(source), make([]byte, 3*window)
	_, _ = source.Read(noise)
	for _, side := range []Side{Server, Client} {
		var reader RecordReader
		writer := NewRecordWriter(side)
		for i := range 400 {
			size := []int{0, 1, random.IntN(300), random.IntN(MaxPiece), MaxPiece}[random.IntN(5)]
			sent := Record{Op: Op(random.IntN(1 << opBits)), Lane: random.Uint64() >> (opBits + random.IntN(64)), Data: noise[random.IntN(len(noise)-size):][:size]}
			got, err := reader.Decode(bytes.NewReader(writer.Encode(sent)))
			testkit.Must(t, err)
			if got.Op != sent.Op || got.Lane != sent.Lane || !bytes.Equal(got.Data, sent.Data) {
				t.Fatalf("record %d, of %d bytes, came changed", i, size)
			}
		}
	}
}

func TestDamagedRecords(t *testing.T) {
	for words, message := range map[string]string{
		"names no lane":      "\x80",
		"magic":              "\x01plain text",
		"larger than 132096": "\x02" + strings.Repeat("x", maxRecord),
		"larger than 131072": string(NewRecordWriter(Client).Encode(Record{Data: make([]byte, MaxPiece+1)})),
	} {
		if _, err := new(RecordReader).Decode(strings.NewReader(message)); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func FuzzRecordReader(f *testing.F) {
	w := NewRecordWriter(Server)
	piece := Record{Op: LastPiece, Lane: 300, Data: []byte(strings.Repeat("an event ", 20))}
	f.Add(bytes.Clone(w.Encode(piece)), w.Encode(piece))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var reader RecordReader
		for _, message := range [][]byte{first, second} {
			record, err := reader.Decode(bytes.NewReader(message))
			if errors.Is(err, ErrDamaged) {
				return
			}
			if err != nil || len(record.Data) > maxRecord {
				t.Fatalf("got %d bytes and %v", len(record.Data), err)
			}
		}
	})
}
