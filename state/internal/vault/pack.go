package vault

import "github.com/klauspost/compress/s2"

// The ways in which content is packed. S2 saves less than zstd, but a record is read five
// times as fast, and a chain that is not in the cache may have thousands of them.
const asItIs, compressed = '-', 's'

const (
	// Content of less than minCompressed bytes gains too little to pay for the time.
	minCompressed = 128
	// maxCompressed bounds what a value decompresses to. Larger content is stored as it is.
	maxCompressed = 256 << 20
)

// pack compresses content, if that makes it smaller.
func pack(content []byte) (packing byte, packed []byte) {
	if len(content) >= minCompressed && len(content) <= maxCompressed {
		//nolint:staticcheck // S2 has a successor, MinLZ, but a block of that is too small for a large record.
		if packed := s2.EncodeBetter(nil, content); len(packed) < len(content) {
			return compressed, packed
		}
	}
	return asItIs, content
}

// unpack undoes pack. It is given only bytes that have been authenticated.
func unpack(packing byte, packed []byte) ([]byte, error) {
	if packing == asItIs {
		return packed, nil
	}
	if size, err := s2.DecodedLen(packed); err != nil || size > maxCompressed || packing != compressed {
		return nil, ErrDamaged
	}
	content, err := s2.Decode(nil, packed)
	if err != nil {
		return nil, ErrDamaged
	}
	return content, nil
}
