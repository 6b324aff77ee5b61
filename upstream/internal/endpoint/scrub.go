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
	message = e.secrets.Replace(message)
	if len(message) > maxMessage {
		message = message[:maxMessage] + "…"
	}
	return strings.ToValidUTF8(message, "")
}

// keysIn returns the secrets that the operator gave, the longest first.
func keysIn(c Config) []string {
	// A short header or query value is a setting, and scrubbing it would garble words.
	const shortestKey, shortestValue = 4, 8
	password, _ := c.Base.User.Password()
	secrets := slices.DeleteFunc([]string{c.Key, password}, func(s string) bool { return len(s) < shortestKey })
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
