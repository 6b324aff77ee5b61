package web

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"golang.org/x/net/html"
)

const (
	maxElements = 50_000
	maxDepth    = 100 // the libraries go over a text again for each element around it
	maxIndents  = 10  // lists and quotes within each other
)

var (
	// unseenTags hold no text for a reader.
	unseenTags = []string{"script", "style", "iframe", "noembed", "noframes", "textarea"}
	// styleTags only change how text looks. A parser copies those that are left
	// open into each later paragraph, so a small page could fill the memory.
	styleTags  = []string{"b", "big", "em", "font", "i", "nobr", "small", "strong", "tt", "u"}
	indentTags = []string{"ul", "ol", "blockquote"}
	lineTags   = []string{"p", "div", "br", "li", "tr", "td", "th", "pre", "title", "h1", "h2", "h3", "h4", "h5", "h6"}
)

// fromHTML turns the page's text into Markdown. A page that is too tangled for that becomes plain text.
func (p *page) fromHTML(at *url.URL) {
	source, isCut := simplify(p.text, at)
	if isCut {
		p.cut = fmt.Sprintf("it has more than %d elements, or more than %d MB of them", maxElements, maxPageBytes>>20)
	}
	defer func() {
		if recover() != nil { // a stranger's page must not end the process through a fault in a library
			p.text = plainText(source)
		}
	}()
	doc, err := html.Parse(strings.NewReader(source))
	if err != nil || isTangled(doc) {
		p.text = plainText(source)
		return
	}
	p.title = prepare(doc)
	markdown, err := newConverter().ConvertNode(doc)
	if err != nil {
		p.text = plainText(source)
		return
	}
	if p.text = string(markdown); len(p.text) > maxPiece {
		p.text = mainTextFirst(p.text, source, at)
	}
}

// newConverter returns one that escapes nothing: a model reads the text, and looks for words as the page has them.
func newConverter() *converter.Converter {
	c := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(), strikethrough.NewStrikethroughPlugin(),
		commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false), commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip)),
	))
	brackets := strings.NewReplacer("&lt;", "<", "&gt;", ">")
	c.Register.TextTransformer(func(_ converter.Context, text string) string { return brackets.Replace(text) }, converter.PriorityLate)
	c.Register.TagType("svg", converter.TagTypeRemove, converter.PriorityStandard)
	return c
}

// simplify returns HTML of a bounded size, with whole URLs in its links, and without what a model has no use for.
func simplify(source string, at *url.URL) (_ string, isCut bool) {
	var simple strings.Builder
	tokens, elements := html.NewTokenizer(strings.NewReader(source)), 0
	for tokens.Next() != html.ErrorToken {
		if elements > maxElements || simple.Len() > 2*maxPageBytes {
			return simple.String(), true
		}
		token := tokens.Token()
		switch {
		case token.Type == html.TextToken:
		case token.Type == html.CommentToken || slices.Contains(styleTags, token.Data):
			continue
		case slices.Contains(unseenTags, token.Data):
			if token.Type == html.StartTagToken {
				tokens.Next() // its content, which is one token
			} else {
				tokens.NextIsNotRawText() // as in XHTML's <script/>
			}
			continue
		case token.Data == "noscript": // no script runs here, and some forums put all their text in it
			tokens.NextIsNotRawText()
			continue
		case token.Data == "img":
			token = html.Token{Type: html.TextToken, Data: attribute(token, "alt")}
		case token.Data == "base":
			if u, err := at.Parse(attribute(token, "href")); err == nil && len(u.String()) <= maxURL {
				at = u
			}
			continue
		default:
			token = simpleTag(token, at)
			if token.Type != html.EndTagToken || token.Data == "p" || token.Data == "br" { // these two make an element even when stray
				elements++
			}
		}
		simple.WriteString(token.String())
	}
	return simple.String(), false
}

func simpleTag(tag html.Token, at *url.URL) html.Token {
	var kept []html.Attribute
	switch tag.Data {
	case "s", "strike":
		tag.Data = "del"
	case "code": // a parser copies it as it does the styleTags, but only three of those that are alike
	case "a":
		href := strings.TrimSpace(attribute(tag, "href"))
		if u, err := at.Parse(href); err == nil && isHTTP(u) && href != "" && href[0] != '#' && len(href) <= maxURL {
			kept = []html.Attribute{{Key: "href", Val: strings.NewReplacer("(", "%28", ")", "%29").Replace(u.String())}}
		}
	default:
		kept = slices.DeleteFunc(tag.Attr, func(a html.Attribute) bool {
			return a.Key != "class" && a.Key != "id" && a.Key != "role" && (a.Key != "start" || len(a.Val) > 4)
		})
	}
	tag.Attr = kept
	return tag
}

func attribute(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// isTangled reports whether a page could be slow to convert, or grow to many times its size through indents or copied links.
func isTangled(doc *html.Node) bool {
	attributes := 0
	var tooDeep func(node *html.Node, depth, indents int) bool
	tooDeep = func(node *html.Node, depth, indents int) bool {
		for _, a := range node.Attr {
			attributes += len(a.Val)
		}
		if node.Type == html.ElementNode && slices.Contains(indentTags, node.Data) {
			indents++
		}
		for child := range node.ChildNodes() {
			if tooDeep(child, depth+1, indents) {
				return true
			}
		}
		return depth > maxDepth || indents > maxIndents
	}
	return tooDeep(doc, 0, 0) || attributes > 2*maxPageBytes
}

// prepare returns a page's title, and puts bars between the cells of its tables. The library's
// own tables lose the cells' borders when a cell has a list, and are padded without a bound.
func prepare(doc *html.Node) (title string) {
	for _, node := range slices.Collect(doc.Descendants()) {
		if node.Type != html.ElementNode || node.Namespace != "" {
			continue
		}
		switch node.Data {
		case "title":
			if title == "" && node.FirstChild != nil {
				title = oneLine(node.FirstChild.Data, maxTitle)
			}
		case "tr":
			node.Data = "div"
			node.InsertBefore(&html.Node{Type: html.TextNode, Data: "| "}, node.FirstChild)
		case "td", "th":
			node.Data = "span"
			node.AppendChild(&html.Node{Type: html.TextNode, Data: " | "})
		case "dt", "dd", "summary", "caption":
			node.Data = "div"
		}
	}
	return title
}

// mainTextFirst moves a long page's menus from its start to its end. Nothing is
// dropped, as what looks like clutter is often the answer: a comment, a reply or a table.
func mainTextFirst(markdown, source string, at *url.URL) string {
	parser := readability.NewParser()
	parser.MaxElemsToParse = 10_000
	doc, err := html.Parse(strings.NewReader(source)) // the library's own parsing would guess the charset again
	if err != nil {
		return markdown
	}
	article, err := parser.ParseAndMutate(doc, at)
	if err != nil || article.Node == nil {
		return markdown
	}
	for node := range article.Node.Descendants() {
		words := strings.Join(strings.Fields(node.Data), " ")
		if node.Type != html.TextNode || len(words) < 40 {
			continue
		}
		// The cut is a little early, to keep the headings and short lines that lead to the first sentence.
		const lead = 1 << 10
		start := strings.LastIndex(markdown[:max(0, strings.Index(markdown, words)-lead)], "\n")
		if start < maxPiece/8 {
			break
		}
		return markdown[start+1:] + "\n\n[The top of the page, which came before its main text:]\n\n" + markdown[:start]
	}
	return markdown
}

// plainText returns the words of some HTML that has no scripts.
func plainText(source string) string {
	var text strings.Builder
	for tokens := html.NewTokenizer(strings.NewReader(source)); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case token.Type == html.TextToken:
			text.WriteString(token.Data)
		case token.Type != html.EndTagToken && slices.Contains(lineTags, token.Data):
			text.WriteByte('\n')
		}
	}
	return strings.TrimSpace(text.String())
}
