package doctor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
)

func (e *endpoint) header() http.Header {
	header := http.Header{"User-Agent": {"statefuld-doctor"}}
	if e.opts.Key != "" {
		header.Set("Authorization", "Bearer "+e.opts.Key)
	}
	maps.Copy(header, e.opts.Header)
	return header
}

// send returns the body of a success, or else the failure.
func (e *endpoint) send(ctx context.Context, method, path string, body rawjson.Object) (io.ReadCloser, *answer) {
	var content []byte
	if body != nil {
		content = body.Raw()
	}
	request, err := http.NewRequestWithContext(ctx, method, e.base.JoinPath(path).String(), bytes.NewReader(content))
	if err != nil {
		return nil, noAnswer(err)
	}
	request.Header = e.header()
	request.Host = request.Header.Get("Host")
	request.Header.Set("Content-Type", "application/json")
	reply, err := e.http.Do(request)
	if err != nil {
		return nil, noAnswer(err)
	}
	if reply.StatusCode/100 == 2 {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	return nil, failedReply(reply)
}

func noAnswer(err error) *answer {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // Leave out the URL, because its query may hold a key.
	}
	return &answer{failure: failure.Newf(failure.Unreachable, "%v", err)}
}

func failedReply(reply *http.Response) *answer {
	words, _ := io.ReadAll(io.LimitReader(reply.Body, maxBody)) // If the body breaks off, the status and what came still tell the failure.
	return &answer{failure: failure.ReadReply(reply.StatusCode, reply.Header, words)}
}

// fetch makes a request whose reply is one JSON object.
func (e *endpoint) fetch(ctx context.Context, method, path string, body rawjson.Object) (rawjson.Value, *answer) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, failed := e.send(ctx, method, path, body)
	if failed != nil {
		return nil, e.scrubbed(failed)
	}
	defer reply.Close()
	object, err := io.ReadAll(io.LimitReader(reply, maxBody))
	if err != nil {
		return nil, e.scrubbed(noAnswer(err))
	}
	if !rawjson.IsObject(object) {
		return nil, nil // The caller treats this like an object that lacks what it looks for.
	}
	return object, nil
}
