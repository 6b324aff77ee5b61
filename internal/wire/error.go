package wire

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// The error codes that clients act on.
const (
	CodeOverflow       = "context_length_exceeded"
	CodeRateLimit      = "rate_limit_exceeded"
	CodeQuota          = "insufficient_quota"
	CodeBudget         = "usage_limit_reached"
	CodeParentNotFound = "previous_response_not_found"
	CodeMisfit         = "invalid_model_output"
	CodeUpstream       = "upstream_error"
	CodeCut            = "upstream_stream_cut"
	CodeUnreachable    = "upstream_unreachable"
	CodeTimeout        = "upstream_timeout"
	CodeStore          = "store_unavailable"
	CodeTooLarge       = "response_too_large"
)

// DefaultRetryAfter is the wait for a limit that names none.
const DefaultRetryAfter = 3 * time.Second

// Error is a failure as a client is told of it.
type Error struct {
	Status     int // as over HTTP
	Code       string
	Message    string
	Param      string
	RetryAfter time.Duration // how long to wait before trying again; 0 if that is not known
	ResetsAt   time.Time     // when a spent budget is renewed; zero for any other error
	NoRetry    bool          // trying again cannot help, although clients would for this Status
	Hint       Hint          // a setting that may mend the error
	Output     rawjson.Value // the items of an answer that the client would otherwise lose; may be nil

	// Cause is for the log alone. The message is not logged, because an
	// upstream's may quote the context.
	Cause error

	invitesRetry  bool // see InviteRetry
	isContentFree bool // see IsContentFree
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// Errorf returns an error that concerns no one parameter.
func Errorf(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...), isContentFree: areContentFree(args)}
}

// BadParam returns a 400 for a parameter. The message goes on from its name.
func BadParam(param, format string, args ...any) *Error {
	e := Errorf(http.StatusBadRequest, "invalid_value", format, args...).On(param)
	e.Message = "'" + param + "' " + e.Message
	return e
}

// QuoteID returns a client's id as a message names it. Some clients know a lost parent by
// OpenAI's wording, and take its id from between the single quotes.
func QuoteID(id string) string {
	escaped := fmt.Sprintf("%.100q", id)
	return "'" + escaped[1:len(escaped)-1] + "'"
}

// Missing returns the error for a required parameter that is absent.
func Missing(param string) *Error {
	return Errorf(http.StatusBadRequest, "missing_required_parameter", "Missing required parameter: '%s'.", param).On(param)
}

// TooLarge returns the error for a request past the size limit.
func TooLarge(status int, limit int64) *Error {
	return Errorf(status, "request_too_large", "The request is larger than the limit of %d bytes.", limit).With(HintSizeLimit)
}

// ShuttingDown returns the error for work that a stopping server will not finish.
func ShuttingDown() *Error {
	return Errorf(http.StatusServiceUnavailable, "server_shutting_down", "statefuld is shutting down. Send the request again.")
}

// On names the parameter that the error is about.
func (e *Error) On(param string) *Error {
	e.Param = param
	return e
}

// With sets the error's hint.
func (e *Error) With(hint Hint) *Error {
	e.Hint = hint
	return e
}

// Because records the cause for the log.
func (e *Error) Because(cause error) *Error {
	e.Cause = cause
	return e
}

// CauseOf returns what the log says of an error's cause, or "" if it has none. An
// error that was explained twice has the client's message as its first cause.
func CauseOf(e *Error) string {
	switch cause := e.Cause.(type) { //nolint:errorlint // A cause that wraps an Error has words of its own.
	case nil:
		return ""
	case *Error:
		return CauseOf(cause)
	}
	return e.Cause.Error()
}

// AsError returns a copy of the Error in err, or a 500 that keeps err to the log.
// A 429 always gets a delay, because some clients do not retry one that has none.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		e = new(*e)
		if e.Status == http.StatusTooManyRequests && e.RetryAfter <= 0 {
			e.RetryAfter = DefaultRetryAfter
		}
		return e
	}
	return Errorf(http.StatusInternalServerError, "server_error", "statefuld failed; its log has the cause.").Because(err)
}

// ErrorObject returns the API's error object.
func ErrorObject(e *Error) rawjson.Value {
	param := rawjson.Value("null")
	if e.Param != "" {
		param = rawjson.Quote(e.Param)
	}
	object := rawjson.Object{rawjson.Text("type", e.kind()), rawjson.Text("code", e.Code), rawjson.Text("message", e.Message), rawjson.Field("param", param)}
	if e.Output != nil {
		object = append(object, rawjson.Field("output", e.Output))
	}
	if !e.ResetsAt.IsZero() {
		object = append(object, rawjson.Field("resets_at", rawjson.Marshal(e.ResetsAt.Unix())))
	}
	return object.Raw()
}

// ErrorBody returns the error as the body of an HTTP reply.
func ErrorBody(e *Error) rawjson.Value {
	return rawjson.Object{rawjson.Field("error", ErrorObject(e))}.Raw()
}

// ErrorFrame returns the error as a WebSocket event. Codex hangs on one that lacks
// an integer status or a string code.
func ErrorFrame(e *Error) rawjson.Value {
	frame := rawjson.Object{rawjson.Text("type", "error"), rawjson.Field("status", rawjson.Int(e.Status)), rawjson.Field("error", ErrorObject(e))}
	if header := RetryHeader(e); len(header) > 0 {
		frame = append(frame, rawjson.Field("headers", headerForFrame(header)))
	}
	return frame.Raw()
}

func (e *Error) kind() string {
	switch {
	case e.Code == CodeQuota, e.Code == CodeBudget:
		return e.Code
	case e.Status == http.StatusTooManyRequests:
		return "rate_limit_error"
	case e.Status == http.StatusFailedDependency && e.Param == "tools": // An MCP server has not listed them.
		return "external_connector_error"
	case e.Status >= http.StatusInternalServerError:
		return "server_error"
	}
	return "invalid_request_error"
}
