package wire

import (
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/rawjson"
)

const (
	// shortestSecret is the least that is looked for. Removing less would garble words.
	shortestSecret = 4
	// longestSetting is the length up to which a plain word may be a setting, as in "?format=json".
	longestSetting = 7
	// telltaleLength is the length from which a piece of a secret is removed wherever it stands.
	telltaleLength = 12
	// maxSecretPieces bounds the memory that one request's credentials can take.
	maxSecretPieces = 1 << 18
)

// Secrets are the credentials of a request's tools, kept so that they can be removed
// from what an upstream says. Its refusals often quote the tool that they are about.
// The zero value has none.
type Secrets struct {
	pieces map[piece]bool
	sizes  [telltaleLength + 1]bool // those of the pieces that count anywhere
}

// A piece is a part of a secret that gives it away, with its escapes decoded.
type piece struct {
	text  string
	place place
}

// A place says where in a text a piece counts.
type place int

const (
	anywhere  place = iota
	beforeCut       // it is a secret's short start
	afterCut        // it is a secret's short end
)

// None reports whether no credentials have been added.
func (s *Secrets) None() bool { return len(s.pieces) == 0 }

// AddRequest adds all that may be a credential of a tool, in a request's fields and in its context.
func (s *Secrets) AddRequest(fields rawjson.Object, context []Item) {
	s.AddFields(fields)
	s.AddPaths(fields.Get("tools"))
	for _, item := range context {
		tools := item.JSON.Get("tools")
		s.AddTools(tools)
		s.AddPaths(tools)
	}
}

// AddKeys adds secrets that are no tool's.
func (s *Secrets) AddKeys(keys []string) {
	for _, key := range keys {
		s.add(strings.TrimSpace(key))
	}
}

// AddFields adds the credentials in a request's fields, apart from its input.
func (s *Secrets) AddFields(fields rawjson.Object) {
	s.AddTools(fields.Get("tools"))
	s.AddTools(fields.Get("tool_choice").Get("tools"))
}

// AddTools adds the credentials in a list of tools.
func (s *Secrets) AddTools(list rawjson.Value) {
	for tool := range list.Elements() {
		rewriteMCP(tool, func(mcp rawjson.Value) rawjson.Value {
			s.addValues("authorization", mcp.Get("authorization"), maxToolNesting)
			s.addValues("headers", mcp.Get("headers"), maxToolNesting)
			if _, private := splitURL(mcp.Get("server_url").Str()); private != nil {
				s.addURL(private)
			}
			return mcp
		}, maxToolNesting)
	}
}

// AddPaths adds the parts of each MCP server's path that are long enough to be a key, as some services put
// one there. Such a part may as well be the name of a project, so it is to be removed only from errors.
func (s *Secrets) AddPaths(list rawjson.Value) {
	const shortestKey = 16
	for tool := range list.Elements() {
		rewriteMCP(tool, func(mcp rawjson.Value) rawjson.Value {
			public, _ := splitURL(mcp.Get("server_url").Str())
			_, hostAndPath, _ := strings.Cut(strings.TrimSpace(public), "//")
			for _, part := range strings.Split(hostAndPath, "/")[1:] {
				if len(part) >= shortestKey {
					s.add(part)
				}
			}
			return mcp
		}, maxToolNesting)
	}
}

// addValues takes any shape, because a wrong shape is just what an upstream refuses and quotes.
func (s *Secrets) addValues(name string, value rawjson.Value, nesting int) {
	if nesting == 0 {
		return
	}
	switch value.Kind() {
	case '"':
		text := strings.TrimSpace(value.Str())
		s.addNamed(name, text[strings.LastIndexByte(text, ' ')+1:]) // the token of "Bearer TOKEN"
		s.addNamed(name, text)
	case '0':
		s.addNamed(name, string(value))
	}
	for name, inner := range value.Members() {
		s.addValues(string(name), inner, nesting-1)
	}
	for inner := range value.Elements() {
		s.addValues(name, inner, nesting-1)
	}
}

func (s *Secrets) addURL(u *url.URL) {
	if u.User != nil {
		password, _ := u.User.Password()
		pair := u.User.Username() + ":" + password
		s.addNamed("user", u.User.Username())
		s.add(password)
		s.add(pair + "@")
		s.add(base64.StdEncoding.EncodeToString([]byte(pair))) // as it is sent in a header
	}
	s.add(u.RawQuery)
	s.add(u.Fragment)
	for parameter := range strings.SplitSeq(u.RawQuery+"&"+u.Fragment, "&") {
		if name, value, isPair := strings.Cut(parameter, "="); isPair {
			s.addNamed(name, value)
		} else {
			s.addNamed("", parameter)
		}
	}
}

// addNamed adds the value of a header or a parameter, unless it is only a setting.
func (s *Secrets) addNamed(name, value string) {
	isWord := len(value) <= longestSetting && strings.TrimLeft(value, "abcdefghijklmnopqrstuvwxyz") == ""
	if !isWord || baseurl.IsCredential(name) {
		s.add(value)
	}
}

func (s *Secrets) add(secret string) {
	if len(secret) < shortestSecret || s.areTooMany() {
		return
	}
	if s.pieces == nil {
		s.pieces = map[piece]bool{}
	}
	secret, _ = unescape(secret[:min(len(secret), maxSecretPieces)])
	size := min(len(secret), telltaleLength)
	s.sizes[size] = true
	for at := 0; at+size <= len(secret); at++ {
		s.pieces[piece{secret[at : at+size], anywhere}] = true
	}
	for n := shortestSecret; n < size; n++ {
		s.pieces[piece{secret[:n], beforeCut}] = true
		s.pieces[piece{secret[len(secret)-n:], afterCut}] = true
	}
}

func (s *Secrets) areTooMany() bool { return len(s.pieces) >= maxSecretPieces }
