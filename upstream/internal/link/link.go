// Package link speaks to an upstream that keeps state itself, above all another
// statefuld, over the Responses API's WebSocket mode. It remembers which contexts
// that far side already has, and sends only the rest, however much of its
// history the client has sent again.
//
// context.go names each beginning of a context by a [wire.Digest]. upload.go
// finds the longest one that the far side has, and sends what follows it.
// answer.go reads the reply, and event.go remembers the longer context that it makes.
// flight.go reads a reply across lost sockets, and cancel.go stops one that is no longer wanted.
// The socket_ files carry the messages, and know nothing of what they mean.
package link

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// Kind is the link.
var Kind = endpoint.Kind{Name: profile.WebSocket, CanBeNative: true, KeepsState: true, New: newAPI}

// maxRemembered bounds the memory of contexts, at about 200 bytes each.
const maxRemembered = 1 << 16

// A farResponse is a response of the far side's, which can be continued.
type farResponse struct {
	id     string
	socket uint64 // some upstreams keep a response only on the socket that made it
}

type link struct {
	endpoint.Bearer
	endpoint *endpoint.Endpoint
	sockets  *socketPool
	scrub    func(string) string
	marks    lower.LinkMarks

	// remembered finds a response by the digest of its context and its output.
	remembered *lru.Cache[wire.Digest, farResponse]
	// stagingOffUntil is set, in Unix seconds, once the far side has shown that it
	// cannot keep input without answering it.
	stagingOffUntil atomic.Int64
	hasConnected    atomic.Bool
	cancels         *cancels
}

func newAPI(c endpoint.APIConfig) endpoint.API {
	l := &link{endpoint: c.Endpoint, sockets: newSocketPool(c.Endpoint), scrub: c.Endpoint.Scrub, cancels: newCancels()}
	l.remembered, _ = lru.New[wire.Digest, farResponse](maxRemembered) // The only error is for a size that is not positive.
	l.marks = lower.LinkMarks{Own: c.Lowering.Origin, Always: c.MarksOrigin}
	return l
}

// Encode writes nothing yet, because what is sent depends on what the far side has at the time.
func (*link) Encode(r lower.Request) (*lower.Encoded, error) {
	return &lower.Encoded{Unwritten: &r, Native: true}, nil
}

func (l *link) Send(ctx context.Context, heads *endpoint.Heads, request *lower.Encoded) (endpoint.Answer, error) {
	u, err := l.newUpload(l.readableByFarSide(ctx, request.Unwritten, heads.Request), heads)
	if err != nil {
		return nil, err
	}
	a, err := u.run(ctx)
	if errors.Is(err, errNotAccepted) && ctx.Err() == nil {
		// A socket that died while it was idle says nothing about the next one.
		a, err = u.run(ctx)
	}
	if f, failed := errors.AsType[*failure.Upstream](err); failed {
		told := f.Scrubbed(l.scrub)
		told.Sent = u.sent
		told.Unsent = told.Unsent || errors.Is(err, errNotAccepted)
		return nil, told
	}
	if err != nil {
		return nil, err
	}
	return relay{endpoint.Repaired(a), a}, nil
}

// readableByFarSide returns a request that the far side can read. A statefuld opens our
// compaction items and carriers itself. For any other server they are opened here.
func (l *link) readableByFarSide(ctx context.Context, r *lower.Request, header http.Header) *lower.Request {
	visible, err := window.Visible(r.Context)
	if err != nil || len(visible) == 0 {
		return r
	}
	opened := *r
	opened.Context = visible
	if unfolded := opened.Unfolded(); unfolded != nil {
		opened.Context = unfolded
	} else if &visible[0] == &r.Context[0] {
		return r
	}
	handshake, _ := splitHeader(header, nil)
	conn, err := l.sockets.Get(ctx, r.Tenant, handshake, 0)
	if err != nil {
		return r // The upload will meet the same failure.
	}
	defer conn.Release()
	if conn.reachesStatefuld() {
		return r
	}
	return &opened
}

// Close closes the sockets. Those that are in use close when their answers end.
func (l *link) Close() {
	l.cancels.close()
	l.sockets.Close()
}

// HasConnected reports whether a statefuld has ever answered a handshake.
func (l *link) HasConnected() bool { return l.hasConnected.Load() }
