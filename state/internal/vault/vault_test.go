package vault

import (
	"bytes"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
)

var text = []byte(strings.Repeat("a password in ordinary text, ", 20))

func noise(size int) []byte {
	b := make([]byte, size)
	rand.Read(b)
	return b
}

func TestContentComesBack(t *testing.T) {
	const overhead = 31 // the header without a label, the nonce and the tag
	for name, c := range map[string]struct {
		content []byte
		most    int
	}{
		"empty": {nil, 0},
		"short": {text[:20], 20},
		"text":  {text, len(text) / 4},
		"noise": {noise(1 << 20), 1 << 20},
	} {
		stored := New("secret").Encrypt("field", nil, c.content)
		_, content, err := New("secret").Decrypt("field", stored)
		if err != nil || !bytes.Equal(content, c.content) || len(stored) > c.most+overhead {
			t.Errorf("%s: %d bytes were stored as %d, and came back as %d (%v)", name, len(c.content), len(stored), len(content), err)
		}
	}
}

func TestOnlyTheLabelIsReadable(t *testing.T) {
	v, long := New("secret"), bytes.Repeat([]byte("l"), 300)
	stored := v.Encrypt("field", long, text[:20])
	if label, err := Label(stored); err != nil || !bytes.Equal(label, long) {
		t.Errorf("the label is %q (%v)", label, err)
	}
	if bytes.Contains(stored, text[:8]) || bytes.Equal(stored, v.Encrypt("field", long, text[:20])) {
		t.Errorf("%q gives its content away", stored)
	}
}

// A change in what a secret gives would lose all that is stored.
func TestNameAndDigestDependOnTheSecretAlone(t *testing.T) {
	v, other := New("secret"), New("secreT")
	if v.Name() != "73717b0e4c7de73307321c650aa927c7" || v.Digest("text") != "12a1fc3eb4c55c9edcfbfe6923aa647b" {
		t.Errorf("the name is %s, and the digest %s", v.Name(), v.Digest("text"))
	}
	if other.Name() == v.Name() || other.Digest("text") == v.Digest("text") {
		t.Error("another secret gives the same")
	}
}

func TestAnyOtherValueIsRefused(t *testing.T) {
	v := New("secret")
	refuse := func(what string, v *Vault, field string, stored []byte) {
		t.Helper()
		if label, content, err := v.Decrypt(field, stored); err == nil || label != nil || content != nil {
			t.Errorf("a value that was %s gave %q and %q (%v)", what, label, content, err)
		}
	}
	for _, content := range [][]byte{text[:20], text} {
		stored := v.Encrypt("field", []byte("label"), content)
		refuse("moved to another field", v, "fielD", stored)
		refuse("moved to another secret", New("other"), "field", stored)
		refuse("extended", v, "field", append(slices.Clone(stored), 0))
		for at := range stored {
			refuse("cut", v, "field", stored[:at])
			for bit := range 8 {
				changed := slices.Clone(stored)
				changed[at] ^= 1 << bit
				refuse("changed", v, "field", changed)
			}
		}
	}
}

func TestALaterFormatIsNamed(t *testing.T) {
	if _, err := Label([]byte("3 and more")); err == nil || !strings.Contains(err.Error(), "format '3'") {
		t.Errorf("got %v", err)
	}
}

func TestDecompressionIsBounded(t *testing.T) {
	large := make([]byte, maxCompressed+1)
	if content, err := unpack(compressed, s2.Encode(nil, large)); !errors.Is(err, ErrDamaged) { //nolint:staticcheck // See pack.
		t.Errorf("got %d bytes (%v)", len(content), err)
	}
	if packing, _ := pack(large); packing != asItIs {
		t.Error("content was compressed that could not be read again")
	}
}

func FuzzDecrypt(f *testing.F) {
	v := New("secret")
	f.Add(v.Encrypt("field", []byte("label"), text))
	f.Add([]byte("2\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, b []byte) {
		if label, content, err := v.Decrypt("field", b); err == nil && (string(label) != "label" || !bytes.Equal(content, text)) {
			t.Fatalf("%q opened as %q and %q", b, label, content)
		}
		if label, content, err := v.Decrypt("field", v.Encrypt("field", b, b)); err != nil || !bytes.Equal(label, b) || !bytes.Equal(content, b) {
			t.Fatalf("%q came back as %q and %q (%v)", b, label, content, err)
		}
	})
}

func BenchmarkEncryptNoise(b *testing.B) {
	v, content := New("secret"), noise(8<<20)
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		v.Encrypt("field", nil, content)
	}
}
