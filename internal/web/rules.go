package web

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

const maxURL = 2048

// rules are what a client asks of searches, in the fields of its web_search tool.
type rules struct {
	domains   domains
	onlyKnown bool // open only what a search returned or the user wrote
	count     int  // of results
	location  string
}

// readRules reads declarations of the tool. If there are several, any of them can forbid.
func readRules(param string, declarations ...rawjson.Value) (rules, error) {
	var r rules
	for _, tool := range declarations {
		allowed, err := readDomains(param, tool, "allowed_domains")
		if err != nil {
			return rules{}, err
		}
		blocked, err := readDomains(param, tool, "blocked_domains")
		if err != nil {
			return rules{}, err
		}
		r.domains, _ = r.domains.narrowed(allowed)
		r.domains.blocked = append(r.domains.blocked, blocked...)
		access := tool.Get("external_web_access")
		isLive := access.Null() || access.Kind() == 't' || access.Str() == "live"
		r.onlyKnown = r.onlyKnown || !isLive || tool.Get("indexed_web_access").Kind() == 't'
		r.count = cmp.Or(r.count, map[string]int{"low": 5, "high": 15}[tool.Get("search_context_size").Str()])
		var place []string
		for _, name := range []string{"city", "region", "country", "timezone"} {
			if part := oneLine(tool.Get("user_location", name).Str(), 60); part != "" {
				place = append(place, part)
			}
		}
		r.location = cmp.Or(r.location, strings.Join(place, ", "))
	}
	r.count = cmp.Or(r.count, 10)
	return r, nil
}

func readDomains(param string, tool rawjson.Value, list string) ([]string, error) {
	var entries []string
	if value := tool.Get("filters", list); !value.Null() && rawjson.Unmarshal(value, &entries) != nil {
		return nil, wire.BadParam(param, "filters.%s must be a list of domains.", list)
	}
	names, err := parseDomains(entries)
	if err != nil {
		return nil, wire.BadParam(param, "In filters.%s, %v.", list, err)
	}
	return names, nil
}

// parseDomains reads domains as people write them, such as "*.go.dev" or "https://go.dev/".
func parseDomains(entries []string) (names []string, _ error) {
	for _, entry := range entries {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		var name string
		if u, err := url.Parse(withScheme(strings.TrimLeft(entry, "*."))); err == nil {
			name = canonicalHost(strings.TrimLeft(u.Hostname(), "*."))
		}
		if _, err := netip.ParseAddr(name); err != nil && !hostName.MatchString(name) {
			return nil, fmt.Errorf("%q is not a domain, such as go.dev", oneLine(entry, 100))
		}
		names = append(names, name)
	}
	return names, nil
}

// domains say where results and pages may be. With none allowed, all are.
type domains struct{ allowed, blocked []string }

func within(names []string, host string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return host == name || strings.HasSuffix(host, "."+name) })
}

func (d domains) check(u *url.URL) error {
	if host := canonicalHost(u.Hostname()); within(d.blocked, host) || len(d.allowed) > 0 && !within(d.allowed, host) {
		return ruleError("the request's domain filters do not allow " + oneLine(host, 100))
	}
	return nil
}

// narrowed allows only what both d and some names allow. If that is nothing, it returns d and false.
func (d domains) narrowed(names []string) (domains, bool) {
	if len(names) == 0 || len(d.allowed) == 0 {
		return domains{slices.Concat(d.allowed, names), d.blocked}, true
	}
	both := slices.DeleteFunc(slices.Concat(d.allowed, names), func(name string) bool { return !within(d.allowed, name) || !within(names, name) })
	if len(both) == 0 {
		return d, false
	}
	slices.Sort(both)
	return domains{slices.Compact(both), d.blocked}, true
}

var hasScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:(\D|$)`)

func withScheme(text string) string {
	if hasScheme.MatchString(text) {
		return text
	}
	return "https://" + text
}

// parseURL reads a URL that may be opened, as far as its form tells.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || len(text) > maxURL {
		return nil, ruleError(fmt.Sprintf("this is not a valid URL of at most %d bytes", maxURL))
	}
	u.Fragment, u.RawFragment, u.RawQuery = "", "", strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u, checkForm(u)
}

func checkForm(u *url.URL) error {
	switch {
	case !isHTTP(u):
		return errScheme
	case u.User != nil:
		return ruleError("a URL with a user or a password cannot be opened")
	}
	return nil
}

// pageKey is the same for the spellings of a URL that a model takes for the same page.
func pageKey(u *url.URL) string {
	port := baseurl.Port(u)
	if port == "80" || port == "443" {
		port = ""
	}
	query, err := url.PathUnescape(u.RawQuery)
	if err != nil {
		query = u.RawQuery
	}
	return canonicalHost(u.Hostname()) + ":" + port + strings.TrimSuffix(u.Path, "/") + "?" + query
}

// keyOf returns the pageKey of a text, or "" if it is no URL that may be opened.
func keyOf(text string) string {
	u, err := parseURL(withScheme(text))
	if err != nil {
		return ""
	}
	return pageKey(u)
}

const errUnknownURL ruleError = "live web access is off, so only a URL that a search returned or that the user wrote can be opened; search for the page first"

// target returns the URL to fetch for the one that the model wrote. known gives
// the URL that a search returned or the user wrote, for a pageKey, or "".
func (r rules) target(text string, known func(key string) string) (*url.URL, error) {
	u, err := parseURL(withScheme(strings.TrimSpace(text)))
	if err != nil {
		return nil, err
	}
	if err := r.domains.check(u); err != nil || !r.onlyKnown {
		return u, err
	}
	// The known spelling is the one that is sent, since the choice of a spelling could carry data too.
	written := known(pageKey(u))
	if written == "" {
		return nil, errUnknownURL
	}
	if !hasScheme.MatchString(written) {
		written = u.Scheme + "://" + written
	}
	return parseURL(written)
}

var (
	writtenURL = regexp.MustCompile("(?i)(?:https?://|[a-z0-9][a-z0-9-]*\\.[a-z0-9])[^\\s<>\"`，。、；：！？（）「」“”]*")

	// notByTheUser are the starts of the user messages in which Codex passes on what a model or a command wrote.
	notByTheUser = []string{"Another language model started to solve", "<subagent_notification>", "<user_shell_command>", "<turn_aborted>"}
)

// userURLs calls found with the key and the text of each URL in an item, if that is a user's message.
func userURLs(item rawjson.Value, found func(key, written string)) {
	if header := wire.HeaderOf(item); header.Type != wire.Message || header.Role != "user" {
		return
	}
	texts := []string{item.Get("content").Str()}
	for part := range item.Get("content").Elements() {
		texts = append(texts, part.Get("text").Str())
	}
	for _, text := range texts {
		if slices.ContainsFunc(notByTheUser, func(start string) bool { return strings.HasPrefix(strings.TrimSpace(text), start) }) {
			continue
		}
		for _, match := range writtenURL.FindAllString(strings.ReplaceAll(text, "](", " "), -1) {
			for _, written := range readings(match) {
				if key := keyOf(written); key != "" {
					found(key, strings.Clone(written))
				}
			}
		}
	}
}

// readings returns where a URL in a sentence may end: before its last marks, or before words that follow with no space.
func readings(match string) []string {
	all := []string{match}
	if at := strings.IndexFunc(match, func(r rune) bool { return r > unicode.MaxASCII }); at > 0 {
		match = match[:at]
		all = append(all, match)
	}
	for len(all) < 8 && match != "" && strings.ContainsAny(match[len(match)-1:], ".,;:!?)]}'*_") {
		match = match[:len(match)-1]
		all = append(all, match)
	}
	return all
}
