package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// The types of an mcp_call's error.
const (
	httpError      = "http_error"
	protocolError  = "mcp_protocol_error"
	executionError = "mcp_tool_execution_error"
)

const maxErrorMessage = 2 << 10

// A failure is a request to a server that gave no result. Its message has no credentials.
type failure struct {
	kind    string
	code    int // an HTTP status or a JSON-RPC code
	message string
	cause   error // set if the request got no reply; it may hold credentials
}

// failureOf explains an error of the SDK by the last reply before it.
func (s *server) failureOf(err error, last reply) *failure {
	f := &failure{kind: httpError, code: http.StatusBadGateway, message: err.Error()}
	refusal, isRefusal := errors.AsType[*jsonrpc.Error](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		f.code, f.message = http.StatusGatewayTimeout, "the server did not answer in time"
	case last.err != nil:
		f.message, f.cause = last.err.Error(), last.err
	case isRefusal && !isFromSDK(refusal):
		f.kind, f.code, f.message = protocolError, int(refusal.Code), refusal.Message
	case last.status >= http.StatusBadRequest:
		f.code, f.message = last.status, fmt.Sprintf("the server answered %d (%s)", last.status, http.StatusText(last.status))
	}
	f.message = s.pathSecrets.Scrub(s.clean(f.message, maxErrorMessage))
	return f
}

// isFromSDK tells the errors that the SDK makes up for a broken connection from a server's own.
func isFromSDK(e *jsonrpc.Error) bool {
	return e.Message == "rejected by transport" || e.Message == "connection is closing"
}

// object returns the failure as an mcp_call's error.
func (f *failure) object() rawjson.Value {
	return rawjson.Object{rawjson.Text("type", f.kind), rawjson.Field("code", rawjson.Int(f.code)), rawjson.Text("message", f.message)}.Raw()
}
