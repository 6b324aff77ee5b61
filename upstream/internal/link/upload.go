package link

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/trace"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// stagingPause is how long nothing is staged at a far side that has failed at it.
const stagingPause = 10 * time.Minute

var (
	// errNotAccepted marks a link that went down before the far side had begun to answer.
	errNotAccepted = errors.New("the link is down")
	// errCannotStage marks a far side that refuses or ignores generate:false.
	errCannotStage = errors.New("the upstream does not keep input without answering it")
)

// An approach is how one request reaches the far side.
type approach struct {
	*link
	tenant    string
	handshake http.Header
	absence   *endpoint.Absence // may be nil
}

// mayWait is false for a request that has a fallback.
func (p approach) mayWait() bool { return p.handshake.Get(wire.LinkHeader) != wire.LinkNoWait }

// An upload gets one request across the link, in as few bytes as the far side allows.
type upload struct {
	approach
	context *farContext
	fields  rawjson.Object
	tap     *trace.Tap // may be nil
	sent    int64      // the bytes of its frames, before compression
}

// A base is a beginning of the context that the far side has.
type base struct {
	farResponse
	length int
}

func (l *link) newUpload(r *lower.Request, heads *endpoint.Heads) (*upload, error) {
	c, err := newFarContext(r, l.marks)
	u := &upload{approach: approach{link: l, tenant: r.Tenant, absence: heads.Absence}, context: c, tap: heads.Tap}
	u.handshake, u.fields = splitHeader(heads.Request, r.Fields)
	return u, err
}

// run returns the answer once the far side has accepted the request. If the far
// side cannot go on from what it was thought to have, it is sent everything.
func (u *upload) run(ctx context.Context) (*answer, error) {
	from := u.longestBase()
	a, err := u.stageAndAsk(ctx, from)
	if from.length > 0 && isAboutTheSplit(err) {
		u.remembered.Remove(u.context.digests[from.length])
		a, err = u.stageAndAsk(ctx, base{})
	}
	if !u.stages() || !errors.Is(err, errCannotStage) && !isAboutTheSplit(err) {
		return a, err
	}
	a, wholeErr := u.ask(ctx, base{})
	if wholeErr == nil && !isAboutAnItem(err) {
		u.stagingOffUntil.Store(time.Now().Add(stagingPause).Unix())
	}
	return a, wholeErr
}

// isAboutTheSplit reports whether a refusal may be of the way in which the context
// was divided, and not of the context.
func isAboutTheSplit(err error) bool {
	f, failed := errors.AsType[*failure.Upstream](err)
	return failed && (f.Code == wire.CodeParentNotFound || f.Param == "previous_response_id") || isAboutAnItem(err)
}

// isAboutAnItem reports whether a refusal is of an item's id or call id. An id that
// comes twice, for example, is refused only if it comes in two frames.
func isAboutAnItem(err error) bool {
	f, failed := errors.AsType[*failure.Upstream](err)
	return failed && strings.HasPrefix(f.Param, "input[") && strings.HasSuffix(f.Param, "id")
}

func (u *upload) stages() bool { return time.Now().Unix() >= u.stagingOffUntil.Load() }

func (u *upload) longestBase() base {
	for n := u.context.keepable; n > 0; n-- {
		if response, found := u.remembered.Get(u.context.digests[n]); found {
			return base{response, n}
		}
	}
	return base{}
}

func (u *upload) stageAndAsk(ctx context.Context, from base) (*answer, error) {
	for u.stages() && u.context.needsStaging(from.length) {
		var err error
		if from, err = u.stage(ctx, from); err != nil {
			return nil, err
		}
	}
	return u.ask(ctx, from)
}

// stage gives the far side some more of the context, and asks for no answer.
func (u *upload) stage(ctx context.Context, from base) (base, error) {
	end := u.context.stageEnd(from.length)
	a, err := u.send(ctx, from, stagingFields(u.fields), end)
	if err == nil {
		defer a.Close()
		err = a.readUntil(func() bool { return a.hasEnded || a.hasOutput })
	}
	f, failed := errors.AsType[*failure.Upstream](err)
	switch {
	case isLost(err): // No model has been called, even if the far side had begun its reply.
		return base{}, fmt.Errorf("%w: %w", errNotAccepted, err)
	case failed && f.AboutRequest() && !isAboutTheSplit(err):
		return base{}, fmt.Errorf("%w: %w", errCannotStage, err)
	case err != nil:
		return base{}, err
	case a.hasOutput || a.completed.id == "":
		return base{}, errCannotStage
	}
	u.remembered.Add(u.context.digests[end], a.completed)
	return base{a.completed, end}, nil
}

// ask sends the rest of the context, and returns when the far side has accepted it.
func (u *upload) ask(ctx context.Context, from base) (*answer, error) {
	a, err := u.send(ctx, from, u.fields, len(u.context.items))
	if err != nil {
		return nil, err
	}
	a.remember = func(output []rawjson.Value) {
		if d, ok := u.context.withOutput(output); ok {
			u.remembered.Add(d, a.completed)
		}
	}
	a.relayed.Sent = u.sent
	if err := a.awaitAcceptance(); err != nil {
		a.Close()
		if isLost(err) && !a.hasBegun {
			return nil, fmt.Errorf("%w: %w", errNotAccepted, err)
		}
		return nil, err
	}
	return a, nil
}

// send writes one frame, with the items from a base up to end.
func (u *upload) send(ctx context.Context, from base, fields rawjson.Object, end int) (*answer, error) {
	conn, err := u.connect(ctx, from.socket, u.mayWait())
	if err != nil {
		return nil, err
	}
	a := &answer{ctx: ctx, conn: conn, scrub: u.scrub, tap: u.tap, askedModel: fields.Get("model").Str()}
	var f *flight
	if conn.canResume() && fields.Get("generate").Kind() != 'f' { // A frame that calls no model is simply sent again.
		f = u.newFlight(ctx, conn)
		a.conn, fields = f, fields.With(wire.LinkRequest{Name: f.name}.Members()...)
	}
	frame := newFrame(fields, from.id, u.context.items[from.length:end])
	u.sent += frame.Len()
	err = conn.Send(ctx, frame.Reader())
	if err != nil && f != nil {
		f.lose(err) // The frame may have arrived all the same, which the flight finds out.
	}
	if err != nil && (f == nil || !errors.Is(err, errLost)) {
		a.Close()
		return nil, fmt.Errorf("%w: %w", errNotAccepted, err)
	}
	return a, nil
}

// connect borrows from the pool, and tells of a link that has worked and now does not.
func (p approach) connect(ctx context.Context, prefer uint64, isAwaited bool) (*lane, error) {
	if isAwaited && p.HasConnected() {
		p.absence.Begin()
	}
	conn, err := p.sockets.Get(ctx, p.tenant, p.handshake, prefer)
	if err != nil {
		return nil, withProxyDown(err)
	}
	p.absence.End()
	if conn.reachesStatefuld() {
		p.hasConnected.Store(true)
	}
	return conn, nil
}

// withProxyDown marks as unsent a handshake that a proxy refused because the far side
// is away, so that the turn waits as it would if there were no proxy.
func withProxyDown(err error) error {
	if f, failed := errors.AsType[*failure.Upstream](err); failed && f.Status >= http.StatusBadGateway && f.Status <= http.StatusGatewayTimeout {
		f.Unsent = true
	}
	return err
}
