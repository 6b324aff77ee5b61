package bench

import (
	"context"
	"crypto/sha256"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/apiclient"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/demo"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// MaxContext bounds the context of a thread that is played.
const MaxContext = 256 << 20

// A server is a statefuld with its defaults, on loopback.
type server struct {
	url      string
	network  *network
	web      *http.Server
	serving  sync.WaitGroup
	api      *httpapi.Server
	upstream *upstream.Client
}

func newServer(store *state.Store, upstreamURL string, options upstream.Options) (*server, error) {
	client, err := upstream.New(upstreamURL, options)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		client.Close()
		return nil, err
	}
	s := &server{url: "http://" + listener.Addr().String(), network: &network{Listener: listener}, upstream: client}
	s.api = httpapi.New(store, client, httpapi.Options{MaxRequestSize: 2 * MaxContext})
	s.web = &http.Server{Handler: s.api, ReadHeaderTimeout: requestTimeout}
	s.serving.Go(func() { _ = s.web.Serve(s.network) }) // Serve returns only after Close, so its error says nothing.
	return s, nil
}

func (s *server) close(ctx context.Context) {
	_ = s.api.Shutdown(ctx) // Every client has gone, so there is no work to lose.
	_ = s.web.Close()
	s.serving.Wait()
	s.upstream.Close()
}

// A rig is the server whose traffic is counted, and a scripted model behind it.
type rig struct {
	front  *server
	back   *demo.Server
	model  *model
	direct *apiclient.Client
}

func newRig(store *state.Store) (r *rig, err error) {
	r = &rig{model: &model{}, direct: newAPIClient(codexHeader)}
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
	near, err := newServer(store, r.front.url, upstream.Options{API: "websocket"})
	if err != nil {
		return "", nil, errors.Join(err, store.Close())
	}
	return near.url, func() {
		r.front.network.cut() // Otherwise the link's last frames could arrive late, and count for the next way.
		near.close(ctx)
		_ = store.Close() // Nothing in it is needed again.
	}, nil
}

// postDirectly times what a request would cost with no statefuld in between.
func (r *rig) postDirectly(ctx context.Context, body []byte) (time.Duration, error) {
	began := time.Now()
	_, err := r.direct.Fetch(ctx, http.MethodPost, r.back.URL+directPath, body)
	return time.Since(began), err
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
