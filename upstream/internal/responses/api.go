// Package responses speaks the Responses API to an upstream, over HTTP. It is
// the clients' own API, so the answer's events need no translation.
package responses

import (
	"context"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// Kind is the Responses API.
var Kind = endpoint.Kind{Name: profile.Responses, CanBeNative: true, New: newAPI}

type responsesAPI struct {
	endpoint.Bearer
	endpoint.Encoder
	endpoint *endpoint.Endpoint
}

func newAPI(c endpoint.APIConfig) endpoint.API {
	accepts := lower.Accepts{Native: c.Profile.Native, ForeignReasoning: true, Search: c.Profile.Searches && !c.Profile.Native}
	return responsesAPI{Encoder: endpoint.NewEncoder(profile.Responses, c, dialect{}, accepts), endpoint: c.Endpoint}
}

func (a responsesAPI) Send(ctx context.Context, heads *endpoint.Heads, request *lower.Encoded) (endpoint.Answer, error) {
	events, err := a.endpoint.Stream(ctx, "responses", heads, request.Body)
	if err != nil {
		return nil, endpoint.WithHint(err, request, wire.HintUpstreamAPI)
	}
	return endpoint.Repaired(events), nil
}

// CountRoute counts the tokens of a request.
const CountRoute = "responses/input_tokens"

// CountFields are those that OpenAI takes on that route, and two more that change
// what the model reads. A count without them would be wrong, so the upstream judges them.
var CountFields = []string{
	"model", "instructions", "tools", "tool_choice", "parallel_tool_calls", "text", "reasoning", "truncation", "personality", "access_programs",
	"prompt", "chat_template_kwargs",
}

func (responsesAPI) CountFields() []string { return CountFields }

func (a responsesAPI) Count(ctx context.Context, heads *endpoint.Heads, request *lower.Encoded) ([]byte, error) {
	return a.endpoint.Post(ctx, CountRoute, heads, request.Body)
}
