package httpapi

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// A network carries a link to a handler. It counts the bytes that are uploaded, and can drop its connections.
type network struct {
	net.Listener
	url      string
	handler  atomic.Pointer[http.Handler]
	uploaded atomic.Int64

	mu    sync.Mutex
	conns []*mutableConn
}

func newNetwork(t testing.TB, to http.Handler) *network {
	n := &network{}
	n.leadTo(to)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*n.handler.Load()).ServeHTTP(w, r) }))
	n.Listener, server.Listener = server.Listener, n
	server.Start()
	t.Cleanup(func() {
		n.drop()
		server.Close()
	})
	n.url = server.URL
	return n
}

func (n *network) leadTo(h http.Handler) { n.handler.Store(&h) }

func (n *network) Accept() (net.Conn, error) {
	conn, err := n.Listener.Accept()
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	mutable := &mutableConn{Conn: conn}
	n.conns = append(n.conns, mutable)
	return countedConn{mutable, &n.uploaded}, nil
}

// muteOpenConns loses all that the server writes from now on, except on new connections.
func (n *network) muteOpenConns() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.conns {
		conn.isMute.Store(true)
	}
}

type mutableConn struct {
	net.Conn
	isMute atomic.Bool
}

func (c *mutableConn) Write(p []byte) (int, error) {
	if c.isMute.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (n *network) drop() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.conns {
		conn.Close()
	}
	n.conns = nil
}

// during returns the bytes that were uploaded while do ran.
func (n *network) during(do func()) int64 {
	before := n.uploaded.Load()
	do()
	return n.uploaded.Load() - before
}

type countedConn struct {
	net.Conn
	read *atomic.Int64
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.read.Add(int64(n))
	return n, err
}

// A linkRig is a near server, a network, a far server and a scripted model.
type linkRig struct {
	*network
	t         testing.TB
	near      *rig
	up        *testkit.Upstream
	farConfig config
}

func newLinkRig(t testing.TB, far config) *linkRig {
	l := &linkRig{t: t, up: testkit.NewUpstream(t), farConfig: far}
	l.network = newNetwork(t, serve(t, l.up.URL, far))
	l.near = serve(t, strings.Replace(l.url, "http", "ws", 1)+"/v1/", config{upstream: upstream.Options{API: "websocket", Key: "sk-far"}})
	return l
}

// forget replaces the far server with one that knows nothing.
func (l *linkRig) forget() {
	l.leadTo(serve(l.t, l.up.URL, l.farConfig))
	l.drop()
}

// noise returns about so many bytes of text that does not compress.
func noise(size int) string {
	b := make([]byte, size)
	rand.Read(b)
	return base64.StdEncoding.EncodeToString(b)
}

// postHistory sends a whole history over HTTP, as a client with no state does, and returns the answer's items.
func postHistory(t interface{ Fatalf(string, ...any) }, c *testkit.Client, history []string) (output []string) {
	reply := c.Do(http.MethodPost, "/v1/responses", fmt.Sprintf(`{"model":"m","store":false,"input":[%s]}`, strings.Join(history, ",")))
	if reply.Status != http.StatusOK {
		t.Fatalf("got %d: %.300s", reply.Status, reply.Body)
	}
	for item := range reply.Body.Get("output").Elements() {
		output = append(output, string(item))
	}
	return output
}
