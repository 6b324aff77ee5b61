package mcp

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A server is one mcp tool of a request.
type server struct {
	label, description string
	address            *url.URL // without its credentials, so that no error can quote them
	query              string
	header             http.Header
	secrets            wire.Secrets
	pathSecrets        wire.Secrets // are removed only from failures
	allowed            filter
	// A tool needs approval unless only the second of these has it. A nil one has no tool.
	asks, neverAsks *filter
}

// protocolHeaders are set by HTTP or by MCP itself, so a client's values for them are not sent.
var protocolHeaders = []string{
	"Accept", "Accept-Encoding", "Connection", "Content-Length", "Content-Type", "Host", "Transfer-Encoding", "Upgrade",
	"Last-Event-Id", "Mcp-Protocol-Version", "Mcp-Session-Id",
}

// readServer reads a tool's declaration. Its errors quote no value, since any may be a credential.
func readServer(tool rawjson.Value) (*server, error) {
	s := &server{label: tool.Get("server_label").Str(), description: tool.Get("server_description").Str()}
	if s.label == "" {
		return nil, wire.Missing("tools[].server_label")
	}
	if err := s.readAddress(tool.Get("server_url")); err != nil {
		return nil, err
	}
	s.pathSecrets.AddPaths(rawjson.Array(tool))
	if err := s.readHeaders(tool); err != nil {
		return nil, err
	}
	var isValid bool
	if s.allowed, isValid = readFilter(tool.Get("allowed_tools")); !isValid {
		return nil, wire.BadParam("tools[].allowed_tools", "must be a list of names, or an object with tool_names or read_only.")
	}
	if !s.readApproval(tool.Get("require_approval")) {
		return nil, wire.BadParam("tools[].require_approval", `must be "always", "never", or an object with a filter under either word.`)
	}
	return s, nil
}

func (s *server) readAddress(address rawjson.Value) error {
	if address.Null() {
		return wire.Missing("tools[].server_url")
	}
	u, err := url.Parse(strings.TrimSpace(address.Str()))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return wire.BadParam("tools[].server_url", "must be an http or https URL.")
	}
	s.address, s.header = &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}, http.Header{}
	s.query = strings.ReplaceAll(u.RawQuery, " ", "%20")
	if u.User != nil {
		password, _ := u.User.Password()
		s.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	return nil
}

func (s *server) readHeaders(tool rawjson.Value) error {
	headers, authorization := tool.Get("headers"), tool.Get("authorization")
	invalid := wire.BadParam("tools[].headers", "must be an object of HTTP header names and their values.")
	if !headers.Null() && headers.Kind() != '{' {
		return invalid
	}
	var sent rawjson.Object
	for _, h := range headers.Object() {
		value := strings.TrimSpace(h.Value.Str())
		if h.Value.Kind() != '"' || !httpguts.ValidHeaderFieldName(h.Name) || !httpguts.ValidHeaderFieldValue(value) {
			return invalid
		}
		if !slices.Contains(protocolHeaders, http.CanonicalHeaderKey(h.Name)) {
			s.header.Set(h.Name, value)
			sent = append(sent, h)
		}
	}
	switch token := strings.TrimSpace(authorization.Str()); {
	case !authorization.Null() && authorization.Kind() != '"', !httpguts.ValidHeaderFieldValue(token):
		return wire.BadParam("tools[].authorization", "must be a token on one line.")
	case strings.Contains(token, " "): // It names its scheme, as in "Bearer TOKEN".
		s.header.Set("Authorization", token)
	case token != "":
		s.header.Set("Authorization", "Bearer "+token)
	}
	s.secrets.AddTools(rawjson.Array(tool.Object().With(rawjson.Field("headers", sent.Raw())).Raw()))
	return nil
}

func (s *server) readApproval(policy rawjson.Value) (isValid bool) {
	switch {
	case policy.Null(), policy.Str() == "always":
		return true
	case policy.Str() == "never":
		s.neverAsks = &filter{}
		return true
	}
	for word, into := range map[string]**filter{"always": &s.asks, "never": &s.neverAsks} {
		f, isValid := readFilter(policy.Get(word))
		if !isValid {
			return false
		}
		if f.names != nil || f.readOnly != nil { // A filter that says nothing must not waive every approval.
			*into = &f
		}
	}
	return policy.Kind() == '{'
}

func (s *server) needsApproval(t listedTool) bool { return s.asks.has(t) || !s.neverAsks.has(t) }

// A filter selects the tools that meet all of its conditions.
type filter struct {
	names    map[string]bool // nil for any name
	readOnly *bool
}

// readFilter reads a list of names, or an object with tool_names and read_only.
func readFilter(value rawjson.Value) (f filter, isValid bool) {
	names := value
	if value.Kind() == '{' {
		names = value.Get("tool_names")
		if readOnly := value.Get("read_only"); !readOnly.Null() && rawjson.Unmarshal(readOnly, &f.readOnly) != nil {
			return f, false
		}
	}
	if names.Null() {
		return f, true
	}
	f.names = map[string]bool{}
	for name := range names.Elements() {
		if name.Kind() != '"' {
			return f, false
		}
		f.names[name.Str()] = true
	}
	return f, names.Kind() == '['
}

func (f *filter) has(t listedTool) bool {
	return f != nil && (f.names == nil || f.names[t.name]) && (f.readOnly == nil || *f.readOnly == t.isReadOnly)
}
