package wire

import (
	"encoding/hex"
	"html"
	"regexp"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const (
	redacted = "[redacted]"
	// maxScrubbed bounds the text that is searched for secrets. The rest is cut off.
	maxScrubbed = 64 << 10
)

var (
	// cutMark is what statefuld, Pydantic and others put where they have shortened a text.
	cutMark = regexp.MustCompile(`…|\.{3,}|\*{3,}`)
	// escape is a character as JSON, Python, a URL or HTML writes it. Each gateway
	// that quotes another's error escapes it once more.
	escape = regexp.MustCompile(`(?i:\\+ud[89ab][0-9a-f]{2}\\+ud[c-f][0-9a-f]{2})|\\+(u[[:xdigit:]]{4}|x[[:xdigit:]]{2}|[nrt])?` +
		`|%(25)*[[:xdigit:]]{2}|&#?\w{2,8};|\+`)
	backslashes = regexp.MustCompile(`\\+`)
	// A backslash may be only quoting, and a plus may be a space, so neither is compared.
	ambiguous = strings.NewReplacer(`\`, "", "+", " ")
)

// Scrub returns a text without the secrets, however they were escaped or shortened in it.
func (s *Secrets) Scrub(text string) string {
	if !s.None() && len(text) > maxScrubbed {
		text = text[:maxScrubbed] + "…"
	}
	return s.ScrubWhole(text)
}

// ScrubWhole is [Secrets.Scrub] for a text of any length. It is too slow for a turn to wait for.
func (s *Secrets) ScrubWhole(text string) string {
	switch {
	case s.None() || text == "":
		return text
	case s.areTooMany(): // Some were not added, so any part of the text may be one.
		return redacted
	}
	plain, origins := unescape(text)
	isSecret := s.find(plain)
	var clean strings.Builder
	copied := 0
	for at := range len(plain) {
		if !isSecret[at] {
			continue
		}
		if at == 0 || !isSecret[at-1] {
			clean.WriteString(text[copied:origins[at]])
			clean.WriteString(redacted)
		}
		copied = origins[at+1]
	}
	return strings.ToValidUTF8(clean.String()+text[copied:], "")
}

// find reports, for each byte of a text that has no escapes, whether it is part of a secret.
func (s *Secrets) find(plain string) []bool {
	isSecret := make([]bool, len(plain))
	look := func(start, end int, where place) {
		if start >= 0 && end <= len(plain) && s.pieces[piece{plain[start:end], where}] {
			for at := start; at < end; at++ {
				isSecret[at] = true
			}
		}
	}
	cuts := append(cutMark.FindAllStringIndex(plain, -1), []int{len(plain), len(plain)})
	for size := shortestSecret; size <= telltaleLength; size++ {
		for at := 0; s.sizes[size] && at < len(plain); at++ {
			look(at, at+size, anywhere)
		}
		for _, cut := range cuts {
			look(cut[0]-size, cut[0], beforeCut)
			look(cut[1], cut[1]+size, afterCut)
		}
	}
	return isSecret
}

// unescape decodes a text's escapes. origins has the offset in text of each byte of
// plain, and then the length of text.
func unescape(text string) (plain string, origins []int) {
	var decoded strings.Builder
	at := 0
	for _, match := range append(escape.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		decoded.WriteString(text[at:match[0]])
		for ; at < match[0]; at++ {
			origins = append(origins, at)
		}
		decoded.WriteString(ambiguous.Replace(decodeEscape(text[at:match[1]])))
		for len(origins) < decoded.Len() {
			origins = append(origins, at)
		}
		at = match[1]
	}
	return decoded.String(), append(origins, len(text))
}

func decodeEscape(escaped string) string {
	escaped = backslashes.ReplaceAllLiteralString(escaped, `\`)
	switch {
	case len(escaped) < 2:
		return escaped
	case escaped[0] == '&':
		return html.UnescapeString(escaped)
	case escaped[0] == '%' || escaped[1] == 'x':
		character, _ := hex.DecodeString(escaped[len(escaped)-2:]) // The pattern lets only hex digits through.
		return string(character)
	}
	return rawjson.Value(`"` + escaped + `"`).Str()
}

// ScrubEvent returns an upstream's event without the secrets in its items. A failed
// MCP call has an error that may name its URL, and a tool search returns whole tools.
func (s *Secrets) ScrubEvent(event rawjson.Value) rawjson.Value {
	if s.None() || !rawjson.IsObject(event) {
		return event
	}
	if item := event.Get("item"); item.Kind() == '{' {
		return event.Object().With(rawjson.Field("item", s.scrubItem(item))).Raw()
	}
	if output, changed := rewriteEach(event.Get("response", "output"), s.scrubItem); changed {
		response := event.Get("response").Object().With(rawjson.Field("output", output))
		return event.Object().With(rawjson.Field("response", response.Raw())).Raw()
	}
	return event
}

func (s *Secrets) scrubItem(item rawjson.Value) rawjson.Value {
	if failure := item.Get("error"); !failure.Null() {
		item = item.Object().With(rawjson.Field("error", s.scrubStrings(failure, maxToolNesting))).Raw()
	}
	return WithoutCredentials(item)
}

func (s *Secrets) scrubStrings(value rawjson.Value, nesting int) rawjson.Value {
	inner := func(value rawjson.Value) rawjson.Value { return s.scrubStrings(value, nesting-1) }
	switch kind := value.Kind(); {
	case nesting == 0:
		return rawjson.Quote(redacted)
	case kind == '"':
		return rawjson.Quote(s.Scrub(value.Str()))
	case kind == '[':
		value, _ = rewriteEach(value, inner)
	case kind == '{':
		members := value.Object()
		for i, member := range members {
			members[i].Value = inner(member.Value)
		}
		return members.Raw()
	}
	return value
}
