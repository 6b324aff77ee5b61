package failure

import (
	"net/http"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// failingObjects all have the message "it failed".
var failingObjects = []string{
	`{"response":{"error":null},"error":{"message":"it failed"}}`,
	`{"response":{"error":{"message":"it failed"}}}`,
	`{"choices":[{"delta":{}}],"error":{},"x_groq":{"error":"it failed"}}`,
	`{"choices":[{"delta":{}}],"base_resp":{"status_code":1027,"status_msg":"it failed"}}`,
	`{"error_code":17,"error_msg":"it failed"}`,
	`{"errors":[{"code":7,"message":"it failed"}]}`,
	`{"errors":["it failed"]}`,
	`{"Error":{"Message":"it failed"}}`,
	`{"success":false,"msg":"it failed"}`,
	`{"error":true,"message":"it failed"}`,
	`{"object":"error","message":"it failed"}`,
	`{"code":"Odd","message":"it failed"}`,
	`{"code":20015,"message":"it failed"}`,
	`{"status":500,"message":"it failed"}`,
	`{"detail":"it failed"}`,
	`{"detail":[{"msg":"it failed"}]}`,
}

func TestErrorsInVendorsFields(t *testing.T) {
	for _, object := range failingObjects {
		if !InObject(rawjson.Value(object)) {
			t.Errorf("%s is not seen as a failure", object)
		}
		for _, body := range []string{object, `{"type":"error","error":` + object + `}`} {
			if got := Read(0, []byte(body)).Message; got != "it failed" {
				t.Errorf("%s: got %q", body, got)
			}
		}
	}
}

func TestHarmlessObjects(t *testing.T) {
	for _, object := range []string{
		`{}`, `{"code":"success"}`, `{"code":"OK"}`, `{"code":0}`, `{"code":"200","message":"fine"}`, `{"code":"python"}`,
		`{"code":20000,"message":"success"}`, `{"code":1,"success":true}`, `{"detail":"warming up"}`, `{"error":null}`, `{"error":""}`,
		`{"error":{"code":0,"message":""}}`, `{"error":false}`, `{"errors":[]}`, `{"error_code":0,"error_msg":"success"}`,
		`{"base_resp":{"status_code":0,"status_msg":""}}`, `{"x_groq":{"id":"r"}}`, `{"choices":[{}],"code":7,"detail":"a failed cache"}`,
	} {
		if InObject(rawjson.Value(object)) {
			t.Errorf("%s is taken for a failure", object)
		}
	}
}

func TestAChoicesErrorKeepsItsParam(t *testing.T) {
	f := Read(0, []byte(`{"type":"error","error":{"choices":[{"error":{"code":400,"param":"top_p","message":"no"}}]}}`))
	if !f.AboutField("top_p") || f.Message != "no" {
		t.Errorf("got %+v", *f)
	}
}

func TestDelays(t *testing.T) {
	for _, c := range []struct {
		header http.Header
		body   string
		want   time.Duration
	}{
		{nil, "Please try again in 1.5s.", 1500 * time.Millisecond},
		{nil, "Please retry in 1m30s", 90 * time.Second},
		{nil, "Try again in 20ms", 20 * time.Millisecond},
		{nil, "Retry after 2 minutes 6 seconds.", 126 * time.Second},
		{nil, "Bad input: 'try again in 5s'", 0},
		{nil, "Try again in 3 months", 0},
		{nil, `{"error":{"message":"no","details":[{},{"retryDelay":"30s"}]}}`, 30 * time.Second},
		{nil, `{"error":{"message":"no","retry_after":4}}`, 4 * time.Second},
		{http.Header{"Retry-After": {"7"}}, "try again in 1s", 7 * time.Second},
		{http.Header{"Retry-After": {"-7"}}, "", 0},
		{http.Header{"Retry-After": {"Mon, 02 Jan 2006 15:04:05 GMT"}}, "", time.Second},
		{http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"250"}}, "", 250 * time.Millisecond},
	} {
		if got := ReadReply(429, c.header, []byte(c.body)).Delay; got != c.want {
			t.Errorf("%v %s: got %v, want %v", c.header, c.body, got, c.want)
		}
	}
}

func TestResetTimes(t *testing.T) {
	now := time.Unix(1000, 0)
	for _, member := range []string{`"resets_at":1060`, `"resets_at":"1970-01-01T00:17:40Z"`, `"resets_in_seconds":60`} {
		if got := unwrap(rawjson.Value(`{"error":{"type":"usage_limit_reached",` + member + `}}`)).resetsAt(now); got.Unix() != 1060 {
			t.Errorf("%s: got %v", member, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, object := range failingObjects {
		f.Add(0, []byte(object))
	}
	f.Add(400, []byte("b'{\"error\":{'input': [\"a\\\"\"], 'message': '“x” ```y``` try again in 1s"))
	f.Fuzz(func(t *testing.T, status int, body []byte) {
		InObject(body)
		got := Read(status, body)
		e := got.ForClient()
		if got.Kind == "" || got.Delay < 0 || e.Status < 400 || e.Code == "" || e.Message == "" || len(got.OwnWords()) > maxWords {
			t.Errorf("got %+v", *got)
		}
	})
}

func BenchmarkInObject(b *testing.B) {
	chunk := rawjson.Value(`{"id":"c","object":"chat.completion.chunk","choices":[{"delta":{"content":"Hi"}}],"base_resp":{"status_code":0}}`)
	for b.Loop() {
		InObject(chunk)
	}
}
