package wsconn

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// carry passes events from one Patcher to another, and returns the size of each one's patch, or -1 if it went whole.
func carry(t *testing.T, events ...[]byte) (sizes []int) {
	t.Helper()
	var writer, reader Patcher
	for i, event := range events {
		op, patch, ok := writer.Diff(event)
		if !ok {
			reader.Note(event)
			sizes = append(sizes, -1)
			continue
		}
		if got, err := reader.Apply(op, patch); err != nil || !bytes.Equal(got, event) {
			t.Fatalf("event %d is %q, and came as %q: %v", i, event, got, err)
		}
		sizes = append(sizes, len(patch))
	}
	return sizes
}

func TestADeltaCostsItsText(t *testing.T) {
	for _, form := range []string{
		`{"type":"response.output_text.delta","sequence_number":%[1]d,"item_id":"msg_1","output_index":0,"delta":"%[2]s","logprobs":[]}`,
		`{"delta": "%[2]s", "item_id": "msg_1", "sequence_number": %[1]d, "type": "response.output_text.delta"}`,
	} {
		var events [][]byte
		for i, word := range []string{"one", "two", `\"3\"`, "", `\\`, strings.Repeat("long", 20), "end"} {
			events = append(events, fmt.Appendf(nil, form, 97+i, word))
		}
		if got := fmt.Sprint(carry(t, events...)[2:]); got != "[5 0 2 -1 3]" {
			t.Errorf("the patches to %s take %s", form, got)
		}
	}
}

func TestAnyEventsComeBackExactly(t *testing.T) {
	bits := []string{`"`, `"`, `\`, `\"`, `"sequence_number":`, "9", "007", "9223372036854775807", " ", "a", "\xff", strings.Repeat(`"`, maxParts-2), strings.Repeat("x", maxBase-9)}
	random, patched := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		var events [][]byte
		parts := make([]string, 1+random.IntN(8))
		for range 100 {
			for range random.IntN(3) {
				parts[random.IntN(len(parts))] = bits[random.IntN(len(bits))]
			}
			events = append(events, []byte(strings.Join(parts, "")))
		}
		for _, size := range carry(t, events...) {
			patched += min(size+1, 1)
		}
	}
	if patched < 5000 {
		t.Errorf("only %d events went as patches", patched)
	}
}

func TestAPatchThatDoesNotFit(t *testing.T) {
	for name, c := range map[string]struct{ before, patch string }{
		"no places": {`"a"`, ""}, "a place past the end": {`"a"`, "\x08b"}, "too few parts": {`"a"`, "\x03b"},
		"too many parts": {`"a"`, "\x02b\"c"}, "parts for no place": {`"a"`, "\x00b"}, "no event before": {strings.Repeat("x", maxBase+1), "\x00"},
	} {
		var p Patcher
		p.Note([]byte(c.before))
		if _, err := p.Apply(Patch, []byte(c.patch)); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzPatcher(f *testing.F) {
	f.Add([]byte("{\"sequence_number\":9,\"delta\":\"a\"}\n{\"sequence_number\":10,\"delta\":\"\\\"\"}\n\x02b\nc"))
	f.Fuzz(func(t *testing.T, data []byte) {
		lines := bytes.Split(data, []byte("\n"))
		carry(t, lines...)
		var p Patcher
		p.Note(lines[0])
		for i, patch := range lines[1:] {
			event, err := p.Apply(Patch+Op(i&1), patch)
			if err != nil && !errors.Is(err, ErrDamaged) || len(event) > maxBase+1+len(patch) {
				t.Fatalf("got %d bytes and %v", len(event), err)
			}
		}
	})
}

func BenchmarkPatcher(b *testing.B) {
	var writer Patcher
	var event []byte
	for i := 0; b.Loop(); i++ {
		event = fmt.Appendf(event[:0], `{"type":"response.output_text.delta","sequence_number":%d,"item_id":"msg_%048d","output_index":0,"delta":"%x"}`, i, 0, i)
		writer.Diff(event)
	}
}
