package rawjson

import (
	"crypto/sha256"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// Digest is equal for two bodies that are the same JSON value, however their
// members are ordered and spaced. It copies the body, so it is not for every turn.
func (b *Body) Digest() [sha256.Size]byte {
	value := make(jsontext.Value, b.size)
	_, _ = io.ReadFull(b.Reader(), value) // The reader has exactly this many bytes.
	// If the value has no canonical form it is left as it is, which is good enough.
	_ = value.Canonicalize(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return sha256.Sum256(value)
}
