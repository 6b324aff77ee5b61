package httpapi

import (
	"bytes"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/statefuld/statefuld/internal/testkit"
)

const hello = `{"model":"m","input":"hello"}`

func TestWhoMayEnter(t *testing.T) {
	t.Parallel()
	open, anyKey := newRig(t, config{}), newRig(t, config{Options: Options{AllowAnyKey: true}})
	keyed := newRig(t, config{Options: Options{Keys: []Key{{Secret: "sk-one"}, {Name: "unset"}}}})
	for name, c := range map[string]struct {
		header              http.Header
		open, anyKey, keyed int
	}{
		"the key":             {nil, 200, 200, 200},
		"typed loosely":       {http.Header{"Authorization": {"bearer   sk-one"}}, 200, 200, 200},
		"another key":         {http.Header{"Authorization": {"Bearer sk-on"}}, 200, 200, 401},
		"no key":              {http.Header{"Authorization": nil}, 200, 200, 401},
		"through a proxy":     {http.Header{"X-Forwarded-For": {"127.0.0.1"}}, 403, 200, 200},
		"another site's page": {http.Header{"Sec-Fetch-Site": {"cross-site"}}, 403, 403, 403},
		"an older browser":    {http.Header{"Origin": {"https://page.example"}}, 403, 403, 403},
	} {
		for r, want := range map[*rig]int{open: c.open, anyKey: c.anyKey, keyed: c.keyed} {
			client := r.client()
			maps.Copy(client.Header, c.header)
			post, metrics, socket := client.Do(http.MethodPost, "/responses", hello).Status, client.Do(http.MethodGet, "/metrics", "").Status, client.Dial()
			if post != want || metrics != want || (socket == http.StatusSwitchingProtocols) != (want == 200) || client.Do(http.MethodGet, "/healthz", "").Status != 200 {
				t.Errorf("%s: POST %d, metrics %d, socket %d; want %d", name, post, metrics, socket, want)
			}
		}
	}
	rebound := open.client()
	if rebound.Header.Set("Host", "localhost.example"); rebound.Do(http.MethodPost, "/responses", hello).Status != 403 {
		t.Error("a name that was pointed at loopback got in")
	}
}

func TestKeysChangeAndDataStaysWithItsName(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{Options: Options{Keys: []Key{{Name: "ann", Secret: "sk-one"}}}})
	old := r.client()
	id := old.Must(`"input":"mine"`).ID()

	r.SetKeys([]Key{{Name: "ann", Secret: "sk-new"}, {Secret: "ann"}})
	if turn := old.Ask(`"input":"still here?"`); turn.Code() != "invalid_api_key" {
		t.Errorf("a removed key's socket got %s", turn.Last())
	}
	testkit.NewClient(t, r.url, "sk-new").Must(`"previous_response_id":%q`, id)
	if turn := testkit.NewClient(t, r.url, "ann").Ask(`"previous_response_id":%q`, id); turn.Code() != "previous_response_not_found" {
		t.Errorf("a key that spells a name got %s", turn.Last())
	}
	if r.SetKeys(nil); old.Do(http.MethodPost, "/responses", hello).Status != 401 {
		t.Error("removing every key opened the server")
	}
}

// Stored data is found by its tenant, so these must never change.
func TestTenantFormat1(t *testing.T) {
	for key, want := range map[Key]string{{Secret: "sk"}: "14095e1845f0e1ca9057bd8a5d69cbd625bd177137c6e3d1beb79a1507dc26cf", {Name: "ann", Secret: "sk"}: "97f8375f412d49eb783a1f3453e2146272cc3be20975690b8da82f0279fa7df2"} {
		if got := tenantOf(key).tenant; got != want {
			t.Errorf("%v is the tenant %s", key, got)
		}
	}
}

func TestCompressedBodies(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{Options: Options{MaxRequestSize: 1 << 20}})
	for encoding, writer := range map[string]func(io.Writer) io.WriteCloser{
		"gzip": func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"zstd": func(w io.Writer) io.WriteCloser { return got(zstd.NewWriter(w))(t) },
	} {
		c := r.client()
		c.Header.Set("Content-Encoding", encoding)
		for size, want := range map[int]int{900_000: 200, 30 << 20: 413} {
			var body bytes.Buffer
			w := writer(&body)
			got(io.WriteString(w, `{"model":"m","input":"`+strings.Repeat("x", size)+`"}`))(t)
			testkit.Must(t, w.Close())
			if reply := c.Do(http.MethodPost, "/responses", body.String()); reply.Status != want {
				t.Errorf("%s of %d bytes: %d %.200s", encoding, size, reply.Status, reply.Body)
			}
		}
		if reply := c.Do(http.MethodPost, "/responses", hello); reply.Body.Get("error", "code").Str() != "invalid_body" {
			t.Errorf("not %s at all: %s", encoding, reply.Body)
		}
	}
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	c := newRig(t, config{}).client()
	for _, r := range []struct {
		method, path, body string
		status             int
		words              string
	}{
		{"POST", "/v1//responses/", hello, 200, "answer 1"},
		{"POST", "/conversations", "", 200, "conv_"},
		{"GET", "/v1/responses", "", 426, "Upgrade"},
		{"POST", "/v1/chat/completions", hello, 404, "POST /v1/chat/completions"},
		{"GET", "/v1/responses/x/other", "", 404, "GET /v1/responses/x/other"},
		{"PUT", "/v1/conversations", "", 405, "PUT /v1/conversations"},
		{"GET", "/responses/x?stream=maybe", "", 400, "'stream'"},
		{"GET", "/responses/x/input_items?order=up", "", 400, "'order'"},
		{"POST", "/conversations", `{"items":[7]}`, 400, "items[0]"},
		{"POST", "/responses", strings.Repeat("[", 20_000), 400, "depth"},
	} {
		if reply := c.Do(r.method, r.path, r.body); reply.Status != r.status || !strings.Contains(string(reply.Body), r.words) {
			t.Errorf("%s %s: %d %.200s", r.method, r.path, reply.Status, reply.Body)
		}
	}
}

func TestStalledClientsAreDropped(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	r.up.Always(func(w http.ResponseWriter, _ testkit.Request) {
		event := []byte(`data: {"type":"response.output_text.delta","delta":"` + strings.Repeat("x", 10_000) + "\"}\n\n")
		for n := 0; n < 10_000 && testkit.Write(w, event); n++ {
			continue
		}
	})
	send := func(body string) net.Conn {
		conn := got(new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(r.url, "http://")))(t)
		t.Cleanup(func() { conn.Close() })
		got(io.WriteString(conn, "POST /responses HTTP/1.1\r\nHost: localhost\r\nContent-Length: 39\r\n\r\n"+body))(t)
		return conn
	}
	send(`{"model":"m","input":"a","stream":true}`) // and never reads
	mute := send(`{"model"`)
	testkit.Must(t, mute.SetDeadline(time.Now().Add(testkit.Patience)))
	if reply := got(io.ReadAll(mute))(t); !bytes.Contains(reply, []byte("invalid_body")) {
		t.Errorf("half a body got %s", reply)
	}
	testkit.Eventually(t, "the reader is dropped", func() bool { return strings.Contains(r.log.String(), "outcome=cancelled") })
}
