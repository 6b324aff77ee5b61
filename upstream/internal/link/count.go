package link

import (
	"context"

	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/responses"
)

func (*link) CountFields() []string { return responses.CountFields }

// Count asks over HTTP, because the socket has no frame for it. Like a turn, it
// sends only what the far side lacks.
func (l *link) Count(ctx context.Context, heads *endpoint.Heads, request *lower.Encoded) ([]byte, error) {
	r := l.readableByFarSide(ctx, request.Unwritten, heads.Request)
	u, err := l.newUpload(r, heads)
	if err != nil {
		return nil, err
	}
	countFrom := func(from base) ([]byte, error) {
		return l.endpoint.Post(ctx, responses.CountRoute, heads, newBody(r.Permitted(r.Fields), from.id, u.context.items[from.length:]))
	}
	from := u.longestBase()
	reply, err := countFrom(from)
	if from.length > 0 && isAboutTheSplit(err) {
		// The base stays remembered, since the far side may keep it for its socket alone.
		return countFrom(base{})
	}
	return reply, err
}
