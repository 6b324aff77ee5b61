package doctor

import (
	"context"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/apiclient"
	"github.com/statefuld/statefuld/internal/rawjson"
)

func newDirectClient(o Options) *apiclient.Client {
	header := http.Header{"User-Agent": {"statefuld-doctor"}}
	if o.Key != "" {
		header.Set("Authorization", "Bearer "+o.Key)
	}
	maps.Copy(header, o.Header)
	c := &apiclient.Client{
		// A kept connection that the endpoint has just closed would spoil a check.
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: 15 * time.Second, DisableKeepAlives: true},
		MaxBody:   maxBody, Header: header, SocketHeader: header.Clone(),
	}
	c.Header.Set("Content-Type", "application/json")
	c.SocketHeader.Set("OpenAI-Beta", "responses_websockets=2026-02-06")
	return c
}

func (e *endpoint) urlOf(path string) string { return e.base.JoinPath(path).String() }

// send returns the body of a success, or else the failure.
func (e *endpoint) send(ctx context.Context, method, path string, body rawjson.Object) (io.ReadCloser, *answer) {
	reply, err := e.direct.Send(ctx, method, e.urlOf(path), body.Raw())
	if err != nil {
		return nil, &answer{failure: asFailure(err)}
	}
	return reply, nil
}

// fetch makes a request whose reply is one JSON object.
func (e *endpoint) fetch(ctx context.Context, method, path string, body rawjson.Object) (rawjson.Value, *answer) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var content []byte
	if body != nil {
		content = body.Raw()
	}
	object, err := e.direct.Fetch(ctx, method, e.urlOf(path), content)
	if err != nil {
		return nil, e.scrubbed(&answer{failure: asFailure(err)})
	}
	if !rawjson.IsObject(object) {
		return nil, nil // The caller treats this like an object that lacks what it looks for.
	}
	return object, nil
}
