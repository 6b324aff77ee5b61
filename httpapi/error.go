package httpapi

import "github.com/statefuld/statefuld/internal/wire"

// Error is a failure as a client is told of it. It has an HTTP Status, a Code, a
// Message, the Param that it is about, a RetryAfter delay or NoRetry, and a Hint.
// It is the same type as the Error of package upstream.
type Error = wire.Error

// Hint names the setting that may mend an [Error]. See [Options.Advise]. Later
// releases may add hints.
type Hint = wire.Hint

// The hints.
const (
	HintSizeLimit     = wire.HintSizeLimit     // a request, a context or an answer passed the size limit
	HintInFlightLimit = wire.HintInFlightLimit // the requests in flight left no room for another
	HintIdleTimeout   = wire.HintIdleTimeout   // the upstream was silent for longer than is allowed
	HintClientKeys    = wire.HintClientKeys    // the server has no keys, so it serves only its own machine
	HintBaseURL       = wire.HintBaseURL       // the upstream's URL does not seem to be its base URL
	HintUpstreamAPI   = wire.HintUpstreamAPI   // the upstream does not seem to speak the Responses API
	HintProfile       = wire.HintProfile       // the upstream may need requests in the plain profile
	HintDropField     = wire.HintDropField     // the upstream refused a field that could be left out
	HintPassField     = wire.HintPassField     // the profile refuses the field in the error's Param
	HintAdapt         = wire.HintAdapt         // the upstream needs the adaptation that the error's Param names
	HintLoop          = wire.HintLoop          // the upstream's URL leads back to this server
	HintUpstreamKey   = wire.HintUpstreamKey   // the upstream refused the server's own key
	HintOpenAIKey     = wire.HintOpenAIKey     // a client sent an OpenAI key, and the upstream is not known to be OpenAI
	HintAllowPrivate  = wire.HintAllowPrivate  // a page or an MCP server has a private address that is not allowed
	HintSearch        = wire.HintSearch        // no search service is named
	HintSearchURL     = wire.HintSearchURL     // the search service does not seem to be at its URL
	HintSearchKey     = wire.HintSearchKey     // the search service refused its key, or needs one
)
