package upstream

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// The client's headers that an upstream may route, cache or bill by.
var (
	passedHeaders = []string{
		"user-agent", "originator", "version", "session-id", "session_id", "thread-id", "conversation_id", "x-client-request-id",
	}
	passedPrefixes = []string{"x-codex-", "x-openai-", "x-responsesapi-"}
)

// openAIKey matches an Authorization header that holds a key of OpenAI's. Many vendors' keys start
// with sk-, so it takes one of OpenAI's longer prefixes, or "OpenAI" in base64, which its keys have
// in the middle. A short sk-admin- is more likely a name that someone chose for a gateway's key.
var openAIKey = regexp.MustCompile(`(^|\s)sk-(proj-|svcacct-|None-|admin-\S{20}|\S*T3BlbkFJ)`)

// mayLeadToOpenAI reports whether the provider gets what is meant for OpenAI alone.
// A link does, because only its far side knows where a request goes.
func (p *provider) mayLeadToOpenAI() bool { return p.profile.IsOpenAI || p.kind.KeepsState }

func isPassed(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(passedHeaders, name) ||
		slices.ContainsFunc(passedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// header returns the headers of a request that is made for a client. A [keyChoice] adds a key that may change.
func (p *provider) header(client http.Header) (http.Header, error) {
	h := http.Header{"User-Agent": {"statefuld"}}
	for name, values := range client {
		if isPassed(name) {
			h[name] = standInsFor(values)
		}
	}
	maps.Copy(h, p.kind.Header)
	if marks := client.Get(wire.LoopHeader); marks != "" {
		h.Set(wire.LoopHeader, marks)
	}
	for _, beta := range client.Values("Openai-Beta") {
		if !strings.Contains(beta, "responses_websockets") {
			h.Add("Openai-Beta", beta)
		}
	}
	switch {
	case p.onlyKey != "":
		p.api.Authorize(h, p.onlyKey)
	case !p.usesClientsKey:
	case client.Get("Chatgpt-Account-Id") != "":
		return nil, wire.Errorf(http.StatusBadRequest, "chatgpt_login", "Codex sent your ChatGPT login, and statefuld will not pass it on. "+
			"Set env_key under [model_providers] in your Codex config to the variable that holds the provider's key.")
	case !p.mayLeadToOpenAI() && slices.ContainsFunc(client.Values("Authorization"), openAIKey.MatchString):
		return nil, wire.Errorf(http.StatusBadRequest, "openai_key", "The request came with an OpenAI key, and statefuld will not pass it on to another provider. "+
			"Send that provider's key. In Codex, set env_key under [model_providers] to the variable that holds it.").With(wire.HintOpenAIKey)
	default:
		p.passAccount(h, client)
	}
	for name, values := range p.Options.Header {
		h[http.CanonicalHeaderKey(name)] = values
	}
	return h, nil
}

// passAccount passes on the client's own key, in the place where the API has one.
func (p *provider) passAccount(h, client http.Header) {
	for _, name := range wire.AccountHeaders {
		if values := client.Values(name); values != nil {
			h[name] = values
		}
	}
	if scheme, key, _ := strings.Cut(strings.TrimSpace(h.Get("Authorization")), " "); strings.EqualFold(scheme, "Bearer") && key != "" {
		h.Del("Authorization")
		p.api.Authorize(h, strings.TrimSpace(key))
	}
}

// hideWorkspaces keeps what Codex says of the user's repositories from any provider but OpenAI.
// It changes h, and returns the fields to send.
func (p *provider) hideWorkspaces(fields rawjson.Object, h http.Header) rawjson.Object {
	if p.mayLeadToOpenAI() {
		return fields
	}
	return codex.HideWorkspaces(fields, h)
}

// moveSocketMetadata makes a frame's client_metadata what it would be over HTTP.
// A socket has headers only once, so Codex sends each turn's in there.
func moveSocketMetadata(fields rawjson.Object, h http.Header) rawjson.Object {
	metadata := fields.Get("client_metadata").Object()
	var socketOnly []string
	for _, m := range metadata {
		name, isHeader := strings.CutPrefix(m.Name, "ws_request_header_")
		if isHeader || m.Name == "x-codex-ws-stream-request-start-ms" {
			socketOnly = append(socketOnly, m.Name)
		}
		name, value := strings.ReplaceAll(name, "_", "-"), m.Value.Str()
		outdated := strings.HasPrefix(name, "x-codex-") && h.Get(name) != "" || name == "x-codex-turn-metadata"
		if (isHeader || outdated) && isPassed(name) && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value) {
			h.Set(name, value)
		}
	}
	if socketOnly == nil {
		return fields
	}
	if len(socketOnly) == len(metadata) {
		return fields.Without("client_metadata")
	}
	return fields.With(rawjson.Field("client_metadata", metadata.Without(socketOnly...).Raw()))
}
