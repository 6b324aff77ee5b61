package vault

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

// The ways in which content is packed.
const asItIs, compressed = '-', 'z'

const (
	// Content of less than minCompressed bytes gains too little to pay for the time.
	minCompressed = 256
	// maxCompressed bounds what a value decompresses to. Larger content is stored as it is.
	maxCompressed = 256 << 20
	// window bounds the memory that the encoder keeps for each processor.
	window = 256 << 10
)

var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		// The cipher's tag makes a checksum needless.
		return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(window), zstd.WithEncoderCRC(false)))
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		return must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxCompressed)))
	})
)

// pack compresses content, if that makes it smaller.
func pack(content []byte) (packing byte, packed []byte) {
	if len(content) >= minCompressed && len(content) <= maxCompressed {
		room := make([]byte, 0, len(content)+len(content)/1024+64) // Even noise fits, so it is never copied to grow.
		if packed := encoder().EncodeAll(content, room); len(packed) < len(content) {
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
	content, err := decoder().DecodeAll(packed, nil)
	if err != nil || packing != compressed {
		return nil, ErrDamaged
	}
	return content, nil
}
