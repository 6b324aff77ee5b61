package upstream

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/baseurl"
)

// marks are the digests by which a provider's reasoning is known. They come from where
// it is and what it speaks, so that a new name or key is harmless. Clients keep them
// in their seals, so the way in which they are made must never change.
type marks struct {
	origin string // is put on new reasoning
	// host is the mark of earlier releases, which tells only the host, the port and the API.
	// It is empty if several providers have it, since any of them may have made such reasoning.
	host string
	// verbatim says that the provider's own encrypted_content and item ids cross statefuld as
	// they are, which leaves no room for a mark. That is only for routes that pass through, under one key.
	verbatim bool
}

// forAnswers returns the mark to put on new reasoning, or "" if it gets none.
func (m marks) forAnswers() string {
	if m.verbatim {
		return ""
	}
	return m.origin
}

// marksOfAll returns the marks of each provider of some routes.
func marksOfAll(routes Routes) []marks {
	all := make([]marks, len(routes.Providers))
	for i, config := range routes.Providers {
		all[i] = marksOf(config)
		// The other APIs have no items, so their reasoning comes in a seal of ours in any case.
		kind, _ := kindOf(config.Options) // The mistake is reported when the provider is made.
		all[i].verbatim = routes.passThrough() && (kind.CanBeNative && len(config.Options.AllKeys()) < 2 || kind.KeepsState)
	}
	unshared := slices.Clone(all)
	for i, own := range all {
		if slices.ContainsFunc(all, func(other marks) bool { return other.host == own.host && other.origin != own.origin }) {
			unshared[i].host = ""
		}
	}
	return unshared
}

func marksOf(config Provider) marks {
	base, kind, mistake := locate(config)
	if mistake != nil {
		return marks{} // The mistake is reported when the provider is made.
	}
	port := baseurl.Port(base)
	host := fmt.Sprintf("%s %s %s", strings.ToLower(base.Hostname()), port, kind.Name)
	query := routingValues(base.Query(), func(name string) bool {
		return !baseurl.IsCredential(name) && !passingParameter.MatchString(name)
	})
	header := routingValues(config.Options.Header, routingHeader.MatchString)
	return marks{origin: markFor(fmt.Sprintf("%s %q %q %q", host, base.Path, query, header)), host: markFor(host)}
}

var (
	// passingParameter matches the parts of a query that change while the provider
	// stays the same: the version of its API, and what signs a URL.
	passingParameter = regexp.MustCompile(`(?i)version|pass|pwd|signature|credential|expir`)
	// routingHeader matches the headers by which a gateway is told where to send a request.
	routingHeader = regexp.MustCompile(`(?i)(provider|upstream|backend|target|host)([-_](url|name|id))?$`)
)

// routingValues spells, in a fixed order, those values that may choose a gateway's provider.
func routingValues(values map[string][]string, routes func(name string) bool) string {
	chosen := url.Values{}
	for name, list := range values {
		if routes(name) {
			name = strings.ToLower(name)
			chosen[name] = slices.Sorted(slices.Values(append(chosen[name], list...)))
		}
	}
	return chosen.Encode()
}

func markFor(place string) string {
	sum := sha256.Sum256([]byte(place))
	return hex.EncodeToString(sum[:8])
}
