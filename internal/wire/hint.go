package wire

// Hint names a setting that may mend an error. The packages do not know how the
// program that embeds them spells its settings, so they only name the kind of
// advice, and the program words it.
type Hint string

// The hints. An error with no hint has the empty one.
const (
	HintSizeLimit     Hint = "size_limit"      // a request, a context or an answer passed the size limit
	HintInFlightLimit Hint = "in_flight_limit" // the requests in flight left no room for another
	HintIdleTimeout   Hint = "idle_timeout"    // the upstream was silent for longer than is allowed
	HintClientKeys    Hint = "client_keys"     // the server has no keys, so it serves only its own machine
	HintBaseURL       Hint = "base_url"        // the upstream's URL does not seem to be its base URL
	HintUpstreamAPI   Hint = "upstream_api"    // the upstream does not seem to speak the Responses API
	HintProfile       Hint = "profile"         // the upstream may need requests in the plain profile
	HintDropField     Hint = "drop_field"      // the upstream refused a field that could be left out
	HintPassField     Hint = "pass_field"      // the profile refuses the field in the error's Param
	HintAdapt         Hint = "adapt"           // the upstream needs the adaptation that the error's Param names
	HintLoop          Hint = "loop"            // the upstream's URL leads back to this server
	HintUpstreamKey   Hint = "upstream_key"    // the upstream refused the server's own key
	HintOpenAIKey     Hint = "openai_key"      // a client sent an OpenAI key, and the upstream is not known to be OpenAI
	HintAllowPrivate  Hint = "allow_private"   // a page or an MCP server has a private address that is not allowed
	HintSearch        Hint = "search"          // no search service is named
	HintSearchURL     Hint = "search_url"      // the search service does not seem to be at its URL
	HintSearchKey     Hint = "search_key"      // the search service refused its key, or needs one
)

// Advisor words the hint of an error for the program's users. It returns "" if it has no advice.
type Advisor func(*Error) string

// Explain returns the client's error for err, with any advice at the end of its
// message. A nil Advisor gives none.
func (advise Advisor) Explain(err error) *Error {
	e := AsError(err)
	if advise == nil || e.Hint == "" {
		return e
	}
	if advice := advise(e); advice != "" {
		e.Message += " (statefuld: " + advice + ")"
	}
	e.Hint = "" // An error may pass several places that explain it, and must get its advice once.
	return e
}
