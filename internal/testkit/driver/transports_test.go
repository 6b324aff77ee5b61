package driver

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

// A transport sends a turn's request, and records what comes back. The client hangs up when ctx ends.
type transport struct {
	name                string
	streams, interrupts bool
	send                func(ctx context.Context, tn *turn) error
}

var transports = []*transport{
	{name: "on a socket", streams: true, interrupts: true, send: overSocket},
	{name: "with SSE", streams: true, send: func(ctx context.Context, tn *turn) error {
		reply, err := post(ctx, tn, `"stream":true,`)
		if err == nil {
			tn.takeEvents(reply.Turn())
		}
		return err
	}},
	{name: "with no stream", send: func(ctx context.Context, tn *turn) error {
		reply, err := post(ctx, tn, "")
		if tn.failure = reply.Body.Get("error"); reply.Status == http.StatusOK {
			tn.response = reply.Body
		}
		return err
	}},
}

func post(ctx context.Context, tn *turn, fields string) (testkit.HTTPReply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, tn.client.URL+"/v1/responses", strings.NewReader("{"+fields+tn.members()+"}"))
	if err != nil {
		return testkit.HTTPReply{}, err
	}
	request.Header = tn.client.Header
	reply, err := tn.client.HTTP.Do(request)
	if err != nil {
		return testkit.HTTPReply{}, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return testkit.HTTPReply{Status: reply.StatusCode, Body: body}, err
}

func overSocket(ctx context.Context, tn *turn) error {
	tn.client.SendRaw(`{"type":"response.create",` + tn.members() + `}`)
	conn := tn.client.Conn
	if conn == nil {
		return io.ErrClosedPipe
	}
	var events testkit.Turn
	for events.Status() == "" {
		_, data, err := conn.Read(ctx)
		if err != nil {
			tn.client.Close()
			return err
		}
		switch event := rawjson.Value(data); event.Get("type").Str() {
		case "codex.rate_limits": // It is no part of the response.
			continue
		case "response.created":
			tn.interrupter <- func() {
				frame := fmt.Appendf(nil, `{"type":"response.interrupt","response_id":%s}`, event.Get("response", "id"))
				_ = conn.Write(ctx, websocket.MessageText, frame) // A failure shows in what is read next.
			}
		}
		events = append(events, data)
	}
	tn.takeEvents(events)
	if ctx.Err() != nil {
		tn.client.Close()
	}
	return nil
}
