package web

import (
	"cmp"
	"regexp"
	"unicode/utf8"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// markdownLink finds a link, with its URL as the first group. It also matches code and images, to pass over them.
var markdownLink = regexp.MustCompile("(?s:```.*?```)|`[^`\n]*`|" + `!\[[^\[\]]*\]\([^()]*\)|` +
	`\[(?:[^\[\]]|\[[^\[\]]*\])*\]\(<?(https?://(?:[^\s()<>]|\([^\s()]*\))+)>?(?:\s+"[^"]*")?\)`)

// Annotate makes a citation of each Markdown link to a result or an opened page. Its indexes count characters.
func (s *session) Annotate(text string) (citations []rawjson.Value) {
	counted, characters := 0, 0
	for _, at := range markdownLink.FindAllStringSubmatchIndex(text, -1) {
		if at[2] < 0 {
			continue
		}
		link := text[at[2]:at[3]]
		source, ok := s.source(keyOf(link))
		if !ok {
			continue
		}
		start := characters + utf8.RuneCountInString(text[counted:at[0]])
		counted, characters = at[1], start+utf8.RuneCountInString(text[at[0]:at[1]])
		citations = append(citations, rawjson.Object{
			rawjson.Text("type", "url_citation"), rawjson.Text("url", link), rawjson.Text("title", cmp.Or(source.Title, source.URL)),
			rawjson.Field("start_index", rawjson.Int(start)), rawjson.Field("end_index", rawjson.Int(characters)),
		}.Raw())
	}
	return citations
}
