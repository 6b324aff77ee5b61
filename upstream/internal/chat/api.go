package chat

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/api"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// Kind is the Chat Completions API.
var Kind = api.Kind{Name: profile.Chat, New: newAPI}

// usageWait is how long a finished answer waits for its usage and its end.
const usageWait = 5 * time.Second

type chatAPI struct {
	api.Bearer
	api.Encoder
	endpoint *endpoint.Endpoint
}

func newAPI(c api.Config) api.API {
	accepts := lower.Accepts{
		Fields: append([]string{"presence_penalty", "frequency_penalty"}, c.Profile.ChatFields...),
		// Chat has no standard field for reasoning, so unless the profile names one,
		// only reasoning whose seal says how it came can go back.
		ForeignReasoning: c.Profile.ReasoningField != "",
	}
	d := dialect{profile: c.Profile, dropped: c.Lowering.Drop}
	return chatAPI{Encoder: api.NewEncoder(profile.Chat, c, d, accepts), endpoint: c.Endpoint}
}

func (a chatAPI) Send(ctx context.Context, header http.Header, request *lower.Encoded) (api.Answer, error) {
	chunks, err := a.endpoint.Stream(ctx, "chat/completions", header, request.Body)
	if err != nil {
		return nil, api.WithHint(err, request, wire.HintBaseURL)
	}
	return &answer{chunks: chunks, translator: Translator{Limit: a.endpoint.MaxEventSize}}, nil
}

// An answer passes a reply's chunks through a translator.
type answer struct {
	chunks     *endpoint.Events
	translator Translator
}

func (a *answer) Next() ([][]byte, error) {
	for {
		events, err := a.translateNext()
		if len(events) > 0 {
			return events, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// translateNext returns the events of the chunks that have arrived, which may be none.
func (a *answer) translateNext() ([][]byte, error) {
	wait := time.Duration(math.MaxInt64)
	if a.translator.Finished() {
		wait = usageWait
	}
	a.chunks.WaitAtMost(wait)
	chunks, err := a.chunks.Next()
	if err == nil {
		return a.translator.Push(chunks), nil
	}
	// Once the upstream has said that the answer is whole, it no longer matters
	// how its connection ends.
	_, upstreamFailed := errors.AsType[*failure.Upstream](err)
	if errors.Is(err, io.EOF) || upstreamFailed && a.translator.Finished() {
		return a.translator.End(), io.EOF
	}
	return nil, err
}

func (a *answer) Repairs() repair.Set { return a.chunks.Repairs() | a.translator.Repairs }

func (a *answer) Close() { a.chunks.Close() }
