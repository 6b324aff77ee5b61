package upstream

import (
	"context"
	"fmt"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

const (
	maxWatchedModels = 256
	// leastWatchedBody is the size in bytes below which a request fits any window that is in use.
	leastWatchedBody = 1 << 10
)

// A contextWatch makes an overflow of a context that its provider would cut in silence. A false alarm
// would cost a thread its history, so it goes only by the window that the provider reports, and by
// the fewest tokens that the context can have. It is nil for a provider that does not cut.
type contextWatch struct {
	*profile.ContextCutter
	floors window.Floors
	// windows has each model's window, as it was when the model last took a call of ours.
	windows *lru.Cache[string, int]
}

func newContextWatch(p *provider) *contextWatch {
	cutter := profile.ContextCutterAt(p.endpoint.Base, p.profile)
	if cutter == nil {
		return nil
	}
	windows, _ := lru.New[string, int](maxWatchedModels) // The only error is for a size that is not positive.
	return &contextWatch{ContextCutter: cutter, windows: windows}
}

// covers reports whether a request can be judged. One that is sent as the client wrote it
// cannot, since the provider may skip items that it does not know, and so count less.
func (w *contextWatch) covers(request *lower.Encoded) bool {
	return w != nil && !request.Native && request.Unwritten == nil && request.Body.Len() >= leastWatchedBody
}

// sendWatched makes a call, unless its context cannot fit. Usage comes after the answer, which
// a streaming client has then seen, so all that can be judged earlier is judged here.
func (c *call) sendWatched(ctx context.Context, heads *endpoint.Heads) (endpoint.Answer, error) {
	w, model := c.provider.contextWatch, c.route.UpstreamModel
	form := fmt.Sprintf("%q %q %v %v", c.plan.Tenant, model, c.encoded.Adapted, c.request.NoTools)
	floor := w.floors.Of(form, c.request.Fields, c.context)

	// Another client may have loaded the model with a smaller window than we get, and a restart
	// may have raised ours. So a window is trusted before the call only if both sources agree.
	if last, known := w.windows.Get(model); known && last > 0 && floor.Tokens > last && c.loadedWindow(ctx) == last {
		return nil, wouldBeCut(floor.Tokens, last)
	}
	answer, err := c.provider.api.Send(ctx, heads, c.encoded)
	if err != nil {
		return nil, err
	}
	size := c.loadedWindow(ctx)
	w.windows.Add(model, size)
	switch {
	case size == 0:
		return answer, nil
	case floor.Tokens > size:
		answer.Close()
		return nil, wouldBeCut(floor.Tokens, size)
	}
	return watchedAnswer{Answer: answer, floor: floor, window: size, mayLoseSteps: c.plan.CanShorten}, nil
}

// loadedWindow returns the window with which the model is in memory, or 0 if the provider does not say.
func (c *call) loadedWindow(ctx context.Context) int {
	ctx, cancel := context.WithTimeout(ctx, listWait)
	defer cancel()
	w, model := c.provider.contextWatch, c.route.UpstreamModel
	list, err := c.provider.endpoint.Get(ctx, w.Loaded, "", c.header.Clone(), maxListSize)
	if err != nil || !rawjson.Valid(list) {
		return 0
	}
	for entry := range rawjson.Value(list).Get("models").Elements() {
		if name := entry.Get("name").Str(); strings.EqualFold(name, model) || strings.EqualFold(name, model+w.DefaultTag) {
			return entry.Get(w.Window).Count()
		}
	}
	return 0
}

// wouldBeCut words its figures so that [failure.Upstream.Excess] finds them.
func wouldBeCut(tokens, size int) *failure.Upstream {
	return failure.Newf(failure.Overflow, "The request has at least %d tokens, and the model's context window is %d. "+
		"The upstream drops a part of such a request in silence. Shorten it, or raise the upstream's window.", tokens, size)
}

// A watchedAnswer checks at its end how much of the context the model has read.
type watchedAnswer struct {
	endpoint.Answer
	floor        window.Floor
	window       int
	mayLoseSteps bool // the client has asked for a context that is too long to be shortened
}

func (a watchedAnswer) Write(step *delta.Step) {
	a.Answer.Write(step)
	if !step.Done() {
		return
	}
	result := step.Result()
	if result.Failure != nil || result.Outcome.Usage == nil {
		return
	}
	read := result.Outcome.Usage.InputTokens
	if !a.floor.ShowsCut(read, a.window) {
		a.floor.Raise(read)
		return
	}
	a.floor.Raise(a.window + 1) // Any request that continues this one is now refused in time.
	if !a.mayLoseSteps || !step.Shown() {
		step.Fail(wouldBeCut(a.window+1, a.window))
	}
}
