package httpapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/statefuld/statefuld/internal/wire"
)

// stallTimeout is how long a client may send nothing of its body, or take
// nothing of a reply. Tests shorten it.
var stallTimeout = 60 * time.Second

// discardTimeout is how long the rest of a refused body is waited for.
const discardTimeout = time.Second

// readBody returns the body, decompressed, and its size on the wire. The body
// counts towards the room for requests in flight until the request ends.
func (r *request) readBody() (body []byte, received int64, err error) {
	limit := r.server.opts.MaxRequestSize
	if r.Request().ContentLength > limit {
		return nil, 0, wire.TooLarge(http.StatusRequestEntityTooLarge, limit)
	}
	src := &bodyReader{ctx: r.ctx, body: r.Request().Body, control: r.control(), limit: limit}
	stop := context.AfterFunc(r.ctx, func() { _ = src.control.SetReadDeadline(time.Now()) })
	body, err = decompress(r.Request().Header.Get("Content-Encoding"), src, limit, r.claim)
	if errors.Is(err, errNoRoom) {
		body = nil
		src.discard()
	}
	if stop() && err == nil {
		_ = src.control.SetReadDeadline(time.Time{}) // Left in place, the deadline would end a long turn.
	}
	r.server.metrics.ClientReceived.WithLabelValues("http").Add(float64(src.read))

	_, explained := errors.AsType[*wire.Error](err)
	switch {
	case int64(len(body)) > limit || src.read > limit || errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded):
		err = wire.TooLarge(http.StatusRequestEntityTooLarge, limit)
	case r.group.deadline.Err() != nil:
		err = wire.ShuttingDown()
	case err != nil && !explained:
		err = wire.Errorf(http.StatusBadRequest, "invalid_body", "The request's body cannot be read: %v.", err)
	}
	return body, src.read, err
}

// decompress reads up to one byte more than limit.
func decompress(encoding string, src io.Reader, limit int64, claim *claim) ([]byte, error) {
	switch strings.ToLower(strings.TrimSpace(encoding)) {
	case "", "identity":
		return readAll(src, limit, claim)
	case "gzip", "x-gzip":
		unzipped, err := gzip.NewReader(src)
		if err != nil {
			return nil, err
		}
		return readAll(unzipped, limit, claim)
	case "zstd":
		return readZstd(src, limit, claim)
	}
	return nil, wire.Errorf(http.StatusUnsupportedMediaType, "unsupported_encoding", "Content-Encoding %.32q is not supported; gzip and zstd are.", encoding)
}

func readAll(src io.Reader, limit int64, claim *claim) ([]byte, error) {
	return io.ReadAll(claim.Meter(io.LimitReader(src, limit+1)))
}

// readZstd decodes a body only once all of it has come. A decoder allocates the
// window that the first few bytes declare, which a slow client must not hold.
func readZstd(src io.Reader, limit int64, claim *claim) ([]byte, error) {
	const usualWindow = 8 << 20 // Encoders declare it whatever the size of the body.
	packed, err := readAll(src, limit, claim)
	if err != nil {
		return nil, err
	}
	defer claim.Return(int64(len(packed)))

	var header zstd.Header
	_ = header.Decode(packed) // The decoder will say what is wrong with a bad header.
	window := header.WindowSize
	if header.SingleSegment {
		window = header.FrameContentSize
	}
	if window > uint64(max(limit, usualWindow)) {
		return nil, zstd.ErrWindowSizeExceeded
	}
	if err := claim.Take(int64(window)); err != nil {
		return nil, err
	}
	defer claim.Return(int64(window))

	decoder, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(max(window, usualWindow)))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return readAll(decoder, limit, claim)
}

// A bodyReader counts a body's bytes, and bounds them and the wait for each.
type bodyReader struct {
	ctx         context.Context
	body        io.Reader
	control     *http.ResponseController
	read, limit int64
}

func (b *bodyReader) Read(p []byte) (int, error) {
	// This fails only where there is no network connection, and so no stall.
	_ = b.control.SetReadDeadline(time.Now().Add(stallTimeout))
	if b.read > b.limit || b.ctx.Err() != nil {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := b.body.Read(p)
	b.read += int64(n)
	return n, err
}

// discard reads what is left of a refused body, for a moment. Many clients read
// no reply until they have sent everything, and would only see a broken connection.
func (b *bodyReader) discard() {
	_ = b.control.SetReadDeadline(time.Now().Add(discardTimeout))
	n, _ := io.CopyN(io.Discard, b.body, b.limit-b.read) // The refusal is sent however this ends.
	b.read += n
}
