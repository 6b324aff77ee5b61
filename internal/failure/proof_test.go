package failure

import (
	"testing"

	"github.com/statefuld/statefuld/internal/wire"
)

func TestAPassingFaultIsNoOverflowWhateverItSays(t *testing.T) {
	bodies := []string{
		`{"error":{"message":"The request took too long to complete"}}`,
		`{"error":{"type":"invalid_request_error","message":"This model's maximum context length is 8 tokens"}}`,
		`{"error":{"code":"context_length_exceeded","message":"no"}}`,
		`{"error":{"code":"1261","message":"no"}}`,
		`{"base_resp":{"status_code":2013,"status_msg":"context window exceeds limit"}}`,
	}
	for _, status := range []int{408, 429, 499, 502, 503, 504, 524, 529} {
		for _, body := range bodies {
			if f := Read(status, []byte(body)); f.Kind == Overflow || f.ForClient().Code == wire.CodeOverflow {
				t.Errorf("%d %s is an overflow", status, body)
			}
		}
	}
}

func TestLooseWordingsNeedARefusal(t *testing.T) {
	for status, want := range map[int]Kind{400: Overflow, 422: Overflow, 0: Broken, 403: Refused, 500: Broken} {
		expectKind(t, want, status, "Request body is too large", "Please shorten the prompt")
	}
	expectKind(t, Refused, 400, "The request took too long", "Request queue is too long", "The request was too long to finish",
		"Timed out. Please reduce the length of the messages.")
}

func TestWhichErrorsInAStreamAreOverflows(t *testing.T) {
	for body, want := range map[string]Kind{
		`{"error":"The prompt is greater than the context length"}`:                Overflow,
		`{"error":{"type":"invalid_request_error","message":"Request too large"}}`: Overflow,
		`{"error":{"code":500,"type":"exceed_context_size_error","message":"no"}}`: Overflow,
		`{"error":{"code":"server_error","message":"prompt is too long"}}`:         Broken,
		`{"error":{"type":"api_error","message":"context_length_exceeded"}}`:       Broken,
		`{"error":{"code":500,"message":"prompt is too long"}}`:                    Broken,
		`{"error":{"code":504,"message":"prompt is too long"}}`:                    Broken,
		`{"type":"error","status":500,"error":{"message":"prompt is too long"}}`:   Broken,
	} {
		if got := Read(0, []byte(body)).Kind; got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}
