package bench

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/loopback"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// MaxContext bounds the context of a thread that is played.
const MaxContext = 256 << 20

// A rig is a server with its defaults, and a scripted model behind it.
type rig struct {
	front, back *loopback.Server
	api         *httpapi.Server
	upstream    *upstream.Client
	model       *model
	direct      http.Client
}

func newRig(store *state.Store) (r *rig, err error) {
	r = &rig{model: &model{}, direct: http.Client{Transport: &http.Transport{}}}
	if r.back, err = loopback.Serve(r.model); err != nil {
		return nil, err
	}
	if r.upstream, err = upstream.New(r.back.URL, upstream.Options{}); err == nil {
		r.api = httpapi.New(store, r.upstream, httpapi.Options{MaxRequestSize: 2 * MaxContext})
		r.front, err = loopback.Serve(r.api)
	}
	if err != nil {
		r.back.Close()
		return nil, err
	}
	return r, nil
}

func (r *rig) close(ctx context.Context) {
	_ = r.api.Shutdown(ctx) // Every client has gone, so there is no work to lose.
	r.front.Close()
	r.upstream.Close()
	r.direct.CloseIdleConnections()
	r.back.Close()
}

// postDirectly times what a request would cost with no statefuld in between.
func (r *rig) postDirectly(ctx context.Context, body []byte) (time.Duration, error) {
	began := time.Now()
	_, err := post(ctx, &r.direct, r.back.URL, body)
	return time.Since(began), err
}

// A model answers at once with what it was told to, and keeps the last request.
type model struct {
	mu     sync.Mutex
	answer []byte
	body   []byte
}

func (m *model) willAnswer(items []rawjson.Value) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answer = fmt.Appendf(nil, "data: {\"type\":\"response.completed\",\"response\":%s}\n\n", wire.Output(items...).OneLine())
}

func (m *model) lastBody() []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.body
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 2*MaxContext)+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(r.Body, 2*MaxContext)); err != nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.body = body.Bytes()
	_, _ = w.Write(m.answer) // If the write fails, statefuld reports that to the client.
}

type digest [sha256.Size]byte

// digestOf hashes all that the model reads, so that the ways can be compared.
func digestOf(body rawjson.Value) digest {
	hash := sha256.New()
	for _, field := range []string{"instructions", "tools", "input"} {
		hash.Write(body.Get(field))
	}
	return digest(hash.Sum(nil))
}
