package endpoint

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Scrub makes a message of the upstream's fit for a client: it removes the
// secrets that are sent to this endpoint, and shortens it.
func (e *Endpoint) Scrub(message string) string {
	const maxMessage = 4 << 10
	message = e.secrets.Load().scrubber.Replace(message)
	if len(message) > maxMessage {
		message = message[:maxMessage] + "…"
	}
	return strings.ToValidUTF8(message, "")
}

// secrets are all that are sent to an endpoint.
type secrets struct {
	all      []string
	tokens   []string // those that a key command has given lately, the newest first
	scrubber *strings.Replacer
}

func newSecrets(c Config, tokens []string) *secrets {
	all := keysIn(c, tokens)
	return &secrets{all: all, tokens: tokens, scrubber: newScrubber(all)}
}

// Secrets returns all the secrets that are sent to this endpoint.
func (e *Endpoint) Secrets() []string { return e.secrets.Load().all }

// AddToken makes a key command's token a secret. Some earlier ones stay
// so, since they may still be valid. Calls of it must not overlap.
func (e *Endpoint) AddToken(token string) {
	const maxEarlier = 15
	earlier := slices.DeleteFunc(slices.Clone(e.secrets.Load().tokens), func(other string) bool { return other == token })
	e.secrets.Store(newSecrets(e.Config, append([]string{token}, earlier[:min(len(earlier), maxEarlier)]...)))
}

// keysIn returns the secrets that the operator gave, and some tokens, the longest first.
func keysIn(c Config, tokens []string) []string {
	// A short header or query value is a setting, and scrubbing it would garble words.
	const shortestKey, shortestValue = 4, 8
	password, _ := c.Base.User.Password()
	secrets := slices.DeleteFunc(slices.Concat(c.Keys, tokens, []string{password}), func(s string) bool { return len(s) < shortestKey })
	if user := c.Base.User.Username(); c.Base.User != nil {
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
		if len(user) >= shortestValue || password == "" && len(user) >= shortestKey { // Some hosts take a token as the user.
			secrets = append(secrets, user)
		}
	}
	for _, values := range slices.AppendSeq(slices.Collect(maps.Values(c.Header)), maps.Values(c.Base.Query())) {
		for _, value := range values {
			if token := value[strings.LastIndexByte(value, ' ')+1:]; len(token) >= shortestValue {
				secrets = append(secrets, token)
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}

func newScrubber(secrets []string) *strings.Replacer {
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, "[redacted]", url.QueryEscape(secret), "[redacted]")
	}
	return strings.NewReplacer(pairs...)
}
