package endpoint

import (
	"context"
	"net/http"
	"net/url"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// This file is the one interface behind which each upstream API stands. The
// code above it knows only Responses requests and the steps of a response, and
// nothing of how they travel.

// API speaks to one upstream. It is safe for concurrent use.
type API interface {
	// Encode writes a request in a form that the upstream accepts. An error says
	// which part of it cannot be sent.
	Encode(lower.Request) (*lower.Encoded, error)

	// Authorize puts a key where the upstream looks for one.
	Authorize(header http.Header, key string)

	// Send makes one call, and returns when the upstream has accepted it. The
	// error is a *failure.Upstream, unless it is the cause with which ctx ended.
	Send(ctx context.Context, heads *Heads, request *lower.Encoded) (Answer, error)
}

// Answer is the answer to one call. It is for one goroutine, which calls Wait and
// Write by turns until the step is done.
type Answer interface {
	// Wait blocks until there is something to write, which may be the clean end of the
	// reply. An error is a *failure.Upstream, or the cause with which the call's context ended.
	Wait() error

	// Write gives what Wait got to the step, which is the same on each call. It does
	// no I/O, so the caller may hold a lock.
	Write(*delta.Step)

	// Close ends the call, without waiting for the upstream.
	Close()
}

// Relay is an [Answer] from an upstream that keeps state.
type Relay interface{ Relayed() Relayed }

// Relayed is what became of a request on its way through such an upstream.
type Relayed struct {
	Revision   int      // rises each time that the upstream says the next four
	IsFallback bool     // the model that answers stands in for the one that was asked for
	Model      string   // the one that answers, if that is not the one that was asked for
	BadImages  int      // how many images it left out after a refusal
	Adapted    []string // the adaptations that the upstream made
	Dropped    []string // what it left out
	Sent       int64    // the bytes that it had to be sent
	Limits     []byte   // the event in which it told Codex of its budget
	// HasRunTools says that the upstream has run a tool for this answer. Another model would
	// run it again, so the answer cannot be replaced, even if no client has seen it.
	HasRunTools bool
}

// Counter is an [API] with a route that counts a request's tokens.
type Counter interface {
	// CountFields names the fields that the route takes beside the context.
	CountFields() []string

	// Count sends a request that was encoded with only those fields, and returns
	// the upstream's reply. Its error is like that of Send.
	Count(ctx context.Context, heads *Heads, request *lower.Encoded) ([]byte, error)
}

// A Searcher is an API whose upstream answers Codex's standalone search in our place.
type Searcher interface {
	Search(ctx context.Context, heads *Heads, request rawjson.Value) ([]byte, error)
}

// Closer is an [API] with connections of its own.
type Closer interface{ Close() }

// Connector is an [API] that can tell that its URL is right before any call has been accepted.
type Connector interface{ HasConnected() bool }

// Kind is one of the APIs that statefuld speaks.
type Kind struct {
	Name profile.API
	// CanBeNative says that it takes a request as statefuld's clients write it.
	CanBeNative bool
	// KeepsState says that the upstream does for itself what statefuld would, so
	// that nothing is adapted or mended for it. Its answers are [Relay]s.
	KeepsState bool
	// RevokesStrictCalls says that the end of an answer with strict tools may say that none of its calls can be run.
	RevokesStrictCalls bool
	New                func(APIConfig) API

	// Base, if set, turns a URL as users give it into the one that the API's paths are under.
	Base func(*url.URL) *url.URL
	// NeedsListing says that a request depends on what the upstream's list of models
	// says. ListQuery is what to ask for that list with.
	NeedsListing bool
	ListQuery    string
	// Header is sent with every request, unless the operator gives another value.
	Header http.Header
}

// APIConfig is what an API is made from.
type APIConfig struct {
	Endpoint *Endpoint
	Profile  profile.Profile
	Lowering lower.Options
	// MarksOrigin says that the reasoning in answers will be marked with one of the marks in Lowering.Origin.
	MarksOrigin bool
}

// Bearer gives an API the Authorize method that most of them share.
type Bearer struct{}

// Authorize sends the key as a bearer token.
func (Bearer) Authorize(header http.Header, key string) { header.Set("Authorization", "Bearer "+key) }
