package bench

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/apiclient"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/demo"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// MaxContext bounds the context of a thread that is played.
const MaxContext = 256 << 20

// A server is a statefuld with its defaults, on loopback.
type server struct {
	*demo.Server
	api      *httpapi.Server
	upstream *upstream.Client
	sockets  *cutter
}

func newServer(store *state.Store, upstreamURL string, options upstream.Options) (*server, error) {
	client, err := upstream.New(upstreamURL, options)
	if err != nil {
		return nil, err
	}
	s := &server{upstream: client, api: httpapi.New(store, client, httpapi.Options{MaxRequestSize: 2 * MaxContext})}
	s.sockets = newCutter(s.api)
	s.Server, err = demo.Serve(s.sockets)
	if err != nil {
		client.Close()
		return nil, err
	}
	return s, nil
}

func (s *server) close(ctx context.Context) {
	_ = s.api.Shutdown(ctx) // Every client has gone, so there is no work to lose.
	s.Close()
	s.upstream.Close()
}

// A rig is the server whose upload is counted, and a scripted model behind it.
type rig struct {
	front  *server
	back   *demo.Server
	model  *model
	direct *apiclient.Client
}

func newRig(store *state.Store) (r *rig, err error) {
	r = &rig{model: &model{}, direct: newAPIClient()}
	r.back, err = demo.Serve(r.model)
	if err != nil {
		return nil, err
	}
	r.front, err = newServer(store, r.back.URL, upstream.Options{})
	if err != nil {
		r.back.Close()
		return nil, err
	}
	return r, nil
}

func (r *rig) close(ctx context.Context) {
	r.front.close(ctx)
	r.direct.CloseIdle()
	r.back.Close()
}

// startNearSide starts a server that has the rig's as the far side of a link. It
// knows nothing of earlier threads, as when "statefuld codex" has just started it.
func (r *rig) startNearSide(ctx context.Context) (url string, stop func(), err error) {
	store, err := state.Open(ctx, "memory", state.Options{})
	if err != nil {
		return "", nil, err
	}
	near, err := newServer(store, r.front.URL, upstream.Options{API: "websocket"})
	if err != nil {
		return "", nil, errors.Join(err, store.Close())
	}
	return near.URL, func() {
		r.front.sockets.cut() // Otherwise the link's last frames could arrive late, and count for the next way.
		near.close(ctx)
		_ = store.Close() // Nothing in it is needed again.
	}, nil
}

// postDirectly times what a request would cost with no statefuld in between.
func (r *rig) postDirectly(ctx context.Context, body []byte) (time.Duration, error) {
	began := time.Now()
	_, err := r.direct.Fetch(ctx, http.MethodPost, r.back.URL, body)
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

// digestOf hashes all that the model reads, so that the ways can be compared. It
// leaves out the items' ids: no model reads them, and the link does not send an
// item again because its id has changed.
func digestOf(body rawjson.Value) digest {
	hash := sha256.New()
	hash.Write(body.Get("instructions"))
	hash.Write(body.Get("tools"))
	for item := range body.Get("input").Elements() {
		hash.Write(item.Object().Without("id").Raw())
	}
	return digest(hash.Sum(nil))
}
