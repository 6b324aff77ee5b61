package mcp

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	connectTimeout = 30 * time.Second
	// lastSSEVersion is the last version of the protocol that a server on the older transport can speak.
	lastSSEVersion = "2025-11-25"
)

// sseStatuses are the answers to a POST by which a server shows that it may use the older transport.
var sseStatuses = []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}

// A connection is one turn's use of a server. It opens a session only when a listing or a call needs one.
type connection struct {
	*server
	client *http.Client
	listed []listedTool // what the model is offered

	mu      sync.Mutex
	current *sdk.ClientSession
	opened  []*sdk.ClientSession
}

// use makes requests in a session. It never tries them again, because a call that failed may have had its effect.
func (c *connection) use(ctx context.Context, request func(context.Context, *sdk.ClientSession) error) *failure {
	session, f := c.session(ctx)
	if f != nil {
		return f
	}
	ctx, lastReply := watchReplies(ctx)
	err := request(ctx, session)
	if err == nil {
		return nil
	}
	if f = c.failureOf(err, lastReply()); f.kind == httpError {
		c.retire(session)
	}
	return f
}

func (c *connection) session(ctx context.Context) (*sdk.ClientSession, *failure) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil {
		session, f := c.connect(ctx)
		if f != nil {
			return nil, f
		}
		c.current, c.opened = session, append(c.opened, session)
	}
	return c.current, nil
}

// retire makes the next request open a new session. Calls that still run in this one may finish.
func (c *connection) retire(session *sdk.ClientSession) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == session {
		c.current = nil
	}
}

func (c *connection) connect(ctx context.Context) (*sdk.ClientSession, *failure) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	ctx, lastReply := watchReplies(ctx)
	client := sdk.NewClient(&sdk.Implementation{Name: "statefuld", Version: "1"}, &sdk.ClientOptions{
		Capabilities:   &sdk.ClientCapabilities{},
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true}, // It would send a call again.
	})
	endpoint := c.address.String()
	session, err := client.Connect(ctx, &sdk.StreamableClientTransport{
		Endpoint: endpoint, HTTPClient: c.client, MaxEventSize: maxMessage, DisableStandaloneSSE: true,
	}, nil)
	if err == nil {
		return session, nil
	}
	last := lastReply()
	if !slices.Contains(sseStatuses, last.status) {
		return nil, c.failureOf(err, last)
	}
	session, sseErr := client.Connect(ctx, &sdk.SSEClientTransport{Endpoint: endpoint, HTTPClient: c.client, MaxEventSize: maxMessage},
		&sdk.ClientSessionOptions{ProtocolVersion: lastSSEVersion})
	switch {
	case sseErr == nil:
		return session, nil
	case slices.Contains(sseStatuses, lastReply().status): // It has neither transport, so the first refusal says more.
		return nil, c.failureOf(err, last)
	}
	return nil, c.failureOf(sseErr, lastReply())
}
