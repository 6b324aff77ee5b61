// Package messages speaks Anthropic's Messages API, which many other servers have
// copied. The request files spell a lowered request in it, and the answer files
// write its stream to a step.
package messages

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/contract"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// Kind is the Messages API. Its list of models comes in pages of 20 unless asked
// otherwise, and says how each model thinks and how much it may write.
var Kind = endpoint.Kind{
	Name: profile.Messages, New: newAPI, Base: withVersion, NeedsListing: true, RevokesStrictCalls: true, ListQuery: "limit=1000",
	Header: http.Header{versionHeader: {version}},
}

const (
	versionHeader, version = "Anthropic-Version", "2023-06-01"
	// bindingBeta must be named by a request that has thinking.block_binding.
	betaHeader, bindingBeta = "Anthropic-Beta", "thinking-binding-controls-2026-08-01"
)

// withVersion returns a base URL that ends in /v1. Vendors publish theirs without
// it, and people paste them with it.
func withVersion(base *url.URL) *url.URL {
	path := strings.TrimRight(base.EscapedPath(), "/")
	path = strings.TrimSuffix(path, "/v1")
	root := *base
	root.Path, root.RawPath = "/", ""
	return root.JoinPath(path, "v1")
}

type messagesAPI struct {
	encoder  endpoint.Encoder
	byOwner  map[string]endpoint.Encoder // takes its place for the servers in [profile.MessagesLacksByOwner]
	endpoint *endpoint.Endpoint
	isBearer bool // the key goes as a bearer token
}

func newAPI(c endpoint.APIConfig) endpoint.API {
	accepts := lower.Accepts{Form: contract.Messages, OnlyReasoningBy: seal.ThinkingField, Demands: lower.Demands{
		VisibleText: true, PlainCallIDs: true, UserAtEnds: true, ObjectArguments: true,
		CacheMarkers: !slices.Contains(c.Lowering.Drop, markerField),
	}}
	newEncoder := func(lacks []profile.Feature) endpoint.Encoder {
		d := dialect{lacks: slices.Concat(c.Profile.MessagesLacks, lacks), hasMarkers: accepts.Demands.CacheMarkers}
		return endpoint.NewEncoder(profile.Messages, c, d, accepts)
	}
	byOwner := map[string]endpoint.Encoder{}
	for owner, lacks := range profile.MessagesLacksByOwner {
		byOwner[owner] = newEncoder(lacks)
	}
	return messagesAPI{encoder: newEncoder(nil), byOwner: byOwner, endpoint: c.Endpoint, isBearer: c.Profile.MessagesBearer}
}

func (a messagesAPI) Encode(r lower.Request) (*lower.Encoded, error) {
	// The limit has only one name here, and a request without it is refused.
	r.Adapt = r.Adapt.Where(func(step adapt.Step) bool { return step.Rule != adapt.TokenLimitName })
	encoder, isKnown := a.byOwner[r.Owner]
	if !isKnown {
		encoder = a.encoder
	}
	encoded, err := encoder.Encode(r)
	if err == nil && r.Adapt.UpstreamDropsReasoning() {
		encoded.Header = http.Header{betaHeader: {bindingBeta}}
	}
	return encoded, err
}

func (a messagesAPI) Authorize(header http.Header, key string) {
	if a.isBearer {
		endpoint.Bearer{}.Authorize(header, key)
		return
	}
	header.Set("X-Api-Key", key)
}

// completeHeader names the betas that a request needs.
func completeHeader(header http.Header, request *lower.Encoded) {
	// The operator's own betas have replaced the request's, and both are needed.
	betas, needed := strings.Join(header.Values(betaHeader), ","), request.Header.Get(betaHeader)
	if !strings.Contains(betas, needed) {
		header.Set(betaHeader, strings.TrimPrefix(betas+","+needed, ","))
	}
}

func (a messagesAPI) Send(ctx context.Context, heads *endpoint.Heads, request *lower.Encoded) (endpoint.Answer, error) {
	completeHeader(heads.Request, request)
	events, err := a.endpoint.Stream(ctx, "messages", heads, request.Body)
	if err != nil {
		return nil, endpoint.WithHint(err, request, wire.HintBaseURL)
	}
	return endpoint.Translated(events, newTranslator), nil
}

func (messagesAPI) CountFields() []string {
	return []string{"model", "system", "tools", "tool_choice", "thinking", "output_config", "speed", markerField}
}

func (a messagesAPI) Count(ctx context.Context, heads *endpoint.Heads, request *lower.Encoded) ([]byte, error) {
	completeHeader(heads.Request, request)
	return a.endpoint.Post(ctx, "messages/count_tokens", heads, request.Body)
}
