package failure

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// A refusal often quotes the request, and a user may well have typed "prompt
// too long". A gateway also quotes its provider's error, and those words do
// count. This file tells the two apart by what stands before the quotation.

const (
	// maxWords bounds the text that is searched, since a refusal may echo a whole context.
	maxWords = 8 << 10
	// maxNesting bounds how many gateways may have quoted one another.
	maxNesting = 8
	// leadLength is how much of the text before a quotation is looked at.
	leadLength = 40
)

var (
	// Pydantic cuts the middle out of a long value, so its quotes do not pair up.
	pydanticInput = regexp.MustCompile(`(?s)input_value=.*?(, input_type=|$)`)

	// memberLead is the name of a member in JSON, or in a Python dictionary.
	memberLead = regexp.MustCompile(`["'](\w+)["']\s*:\s*$`)
	// errorMember is the name of a member that holds an error's own words.
	errorMember = anyOf(`error|^(message|\w*msg|details?|reason|code|type|status|raw|title|cause|metadata|base_resp)$`)
	// echoLead announces a piece of the request.
	echoLead = anyOf(`\b(input|value|content|text|string|prompt|arguments|got|received|request( body)?)\s*[:=]?\s*b?$`)
	// reportLead announces what a provider said.
	reportLead = anyOf(`(error|exception|said|returned|responded( with)?|reason)\s*[:=-]?\s*$`, `\bmessage=$`)
	// limitField is a quoted name that vendors' sentences about sizes are built around.
	limitField = regexp.MustCompile(`^(max_\w*tokens|inputs?|messages|prompt)$`)

	unescaper = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n", `\u0027`, `'`)
	closerOf  = map[rune]string{'\'': `'`, '"': `"`, '`': "`", '“': "”", '‘': "’", '«': "»", '「': "」"}
)

// OwnWords returns the message without what it quotes from the request. A
// provider's error that a gateway quotes is kept. Match patterns against this, and
// look in Message only for the name of the field that a match is about.
func (f *Upstream) OwnWords() string { return withoutQuotations(f.Message) }

func withoutQuotations(message string) string {
	var words strings.Builder
	writeOwnWords(&words, message, maxNesting)
	return words.String()[:min(words.Len(), maxWords)]
}

func writeOwnWords(words *strings.Builder, text string, nesting int) {
	if nesting == 0 {
		return
	}
	text = pydanticInput.ReplaceAllString(text, "")
	for at := 0; at < len(text) && words.Len() < maxWords; {
		lead := text[max(0, at-leadLength):at]
		quoted, end := quotationAt(text, at)
		switch {
		case end > at:
			words.WriteByte(' ')
			if isOwnQuotation(lead, quoted, text[end:]) {
				writeOwnWords(words, unescaper.Replace(quoted), nesting-1)
			}
			at = end
		case (text[at] == '{' || text[at] == '[') && introducesEcho(lead):
			words.WriteByte(' ')
			at = containerEnd(text, at)
		default:
			words.WriteByte(text[at])
			at++
		}
	}
}

// introducesEcho reports whether the value after lead is a piece of the request.
func introducesEcho(lead string) bool {
	if member := memberLead.FindStringSubmatch(lead); member != nil {
		return !errorMember.MatchString(member[1])
	}
	return echoLead.MatchString(lead)
}

// isOwnQuotation reports whether a quotation belongs to the error itself.
func isOwnQuotation(lead, quoted, rest string) bool {
	switch {
	case strings.HasPrefix(rest, ":") && strings.ContainsAny(lead, "{,"):
		return false // It is the name of a member.
	case introducesEcho(lead):
		return false
	case memberLead.MatchString(lead), limitField.MatchString(quoted):
		return true
	case strings.HasPrefix(quoted, "{") || strings.HasPrefix(quoted, "[{"):
		return true // Each of its members is judged in its turn.
	}
	return reportLead.MatchString(lead) && strings.TrimLeft(rest, " .)\n") == ""
}

// quotationAt returns the quotation that starts at an offset, and the offset
// after it. That is start itself if none starts there. A quotation that is never
// closed was cut short, so it runs to the end.
func quotationAt(text string, start int) (quoted string, end int) {
	opener, size := utf8.DecodeRuneInString(text[start:])
	closer, isQuote := closerOf[opener]
	if !isQuote || opener == '\'' && isApostrophe(text, start) {
		return "", start
	}
	if strings.HasPrefix(text[start:], "```") {
		closer, size = "```", len("```")
	}
	for at := start + size; at < len(text); at++ {
		after := at + len(closer)
		switch {
		case text[at] == '\\':
			at++
		case strings.HasPrefix(text[at:], closer) && !isWordByte(text, after):
			return text[start+size : at], after
		}
	}
	return text[start+size:], len(text)
}

// isApostrophe holds for the mark in "model's", but not for that in Python's b'…'.
func isApostrophe(text string, at int) bool {
	isBytesLiteral := at > 0 && text[at-1] == 'b' && !isWordByte(text, at-2)
	return isWordByte(text, at-1) && !isBytesLiteral
}

func isWordByte(text string, at int) bool {
	if at < 0 || at >= len(text) {
		return false
	}
	c := text[at]
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// containerEnd returns the offset after the object or list that starts at an offset.
func containerEnd(text string, start int) int {
	depth := 0
	for at := start; at < len(text); at++ {
		switch text[at] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"', '\'':
			_, end := quotationAt(text, at)
			at = max(at, end-1)
		}
		if depth == 0 {
			return at + 1
		}
	}
	return len(text)
}
