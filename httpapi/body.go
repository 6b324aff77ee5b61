package httpapi

import (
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

// readBody returns the body, decompressed, and its size on the wire.
func (r *request) readBody() (body []byte, received int64, err error) {
	limit := r.server.opts.MaxRequestSize
	if r.Request().ContentLength > limit {
		return nil, 0, wire.TooLarge(http.StatusRequestEntityTooLarge, limit)
	}
	src := &bodyReader{ctx: r.ctx, body: r.Request().Body, control: r.control(), limit: limit}
	stop := context.AfterFunc(r.ctx, func() { _ = src.control.SetReadDeadline(time.Now()) })
	body, err = decompress(r.Request().Header.Get("Content-Encoding"), src, limit)
	if stop() && err == nil {
		_ = src.control.SetReadDeadline(time.Time{}) // or it would end the turn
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
func decompress(encoding string, src io.Reader, limit int64) ([]byte, error) {
	switch strings.ToLower(strings.TrimSpace(encoding)) {
	case "", "identity":
	case "gzip", "x-gzip":
		unzipped, err := gzip.NewReader(src)
		if err != nil {
			return nil, err
		}
		src = unzipped
	case "zstd":
		const usualWindow = 8 << 20 // encoders declare it whatever the size of the body
		decoder, err := zstd.NewReader(src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(max(limit, usualWindow))))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		src = decoder
	default:
		return nil, wire.Errorf(http.StatusUnsupportedMediaType, "unsupported_encoding", "Content-Encoding %.32q is not supported; gzip and zstd are.", encoding)
	}
	return io.ReadAll(io.LimitReader(src, limit+1))
}

// A bodyReader counts a body's bytes, and bounds them and the wait for each.
type bodyReader struct {
	ctx         context.Context
	body        io.Reader
	control     *http.ResponseController
	read, limit int64
}

func (b *bodyReader) Read(p []byte) (int, error) {
	// A writer that knows no deadlines is not a network's.
	_ = b.control.SetReadDeadline(time.Now().Add(stallTimeout))
	if b.read > b.limit || b.ctx.Err() != nil {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := b.body.Read(p)
	b.read += int64(n)
	return n, err
}
