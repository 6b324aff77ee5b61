package chat

import (
	"context"
	"slices"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/contract"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// Kind is the Chat Completions API.
var Kind = endpoint.Kind{Name: profile.Chat, New: newAPI}

type chatAPI struct {
	endpoint.Bearer
	endpoint.Encoder
	endpoint *endpoint.Endpoint
}

func newAPI(c endpoint.APIConfig) endpoint.API {
	accepts := lower.Accepts{
		Form: contract.Chat, Fields: c.Profile.ChatFields,
		// Chat has no standard field for reasoning, so unless the profile names one,
		// only reasoning whose seal says how it came can go back.
		ForeignReasoning: c.Profile.ReasoningField != "",
	}
	for _, field := range c.Profile.ChatRefuses {
		if !slices.Contains(c.Lowering.Pass, field) {
			c.Lowering.Drop = append(slices.Clip(c.Lowering.Drop), field)
		}
	}
	d := dialect{profile: c.Profile, dropped: c.Lowering.Drop}
	return chatAPI{Encoder: endpoint.NewEncoder(profile.Chat, c, d, accepts), endpoint: c.Endpoint}
}

func (a chatAPI) Send(ctx context.Context, heads *endpoint.Heads, request *lower.Encoded) (endpoint.Answer, error) {
	chunks, err := a.endpoint.Stream(ctx, "chat/completions", heads, request.Body)
	if err != nil {
		return nil, endpoint.WithHint(err, request, wire.HintBaseURL)
	}
	return endpoint.Translated(chunks, func(step *delta.Step) endpoint.Translator { return newTranslator(step, request.Moderated) }), nil
}
