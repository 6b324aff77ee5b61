package web

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/statefuld/statefuld/internal/tools"
)

func read(t *testing.T, serve http.HandlerFunc) string {
	t.Helper()
	e, docs := newWeb(t, serve)
	output := call(t, begin(t, e, `{}`, tools.HostRequest{}), openFunction, `{"url":%q}`, docs.URL+"/a/b").Output
	if len(output) > maxPiece || !utf8.ValidString(output) {
		t.Errorf("%d bytes, or not UTF-8", len(output))
	}
	return strings.ReplaceAll(output, docs.URL, "SITE")
}

func encoded(name, text string) string {
	encoding, _ := charset.Lookup(name)
	text, _ = encoding.NewEncoder().String(text)
	return text
}

func TestPageTypes(t *testing.T) {
	padding, japanese := "<!--"+strings.Repeat("-x", 1000)+"-->", strings.Repeat("これは日本語の文章です。", 20)
	for name, c := range map[string]struct {
		contentType, body string
		want              []string
	}{
		"HTML": {"text/html", `<title>A &amp; B</title><script>SCRIPT("<p>")</script><style>STYLE</style><h2>Head</h2><p>snake_case <b>Vec</b>&lt;T&gt; R&amp;D <a href="../c">link</a>` +
			`<img alt="ALT" src="data:IMAGE"><pre class="language-go"><code>a &amp;lt; b</code></pre><table><tr><th>k<th>v<tr><td colspan=999999999>1<td>2</table>`,
			[]string{"Title: A & B", "## Head", "snake_case Vec<T> R&D [link](SITE/c)ALT", "```go\na &lt; b", "| k | v |", "| 1 | 2 |", "untrusted", "!SCRIPT", "!STYLE", "!IMAGE"}},
		"a base":               {"text/html", `<base href="/x/"><a href="y">link</a>`, []string{"(SITE/x/y)"}},
		"XHTML":                {"application/xhtml+xml", `<?xml version="1.0"?><script src="a"/><h1>Head</h1>`, []string{"# Head"}},
		"noscript":             {"text/html", `<body><noscript><h1>Post</h1></noscript>`, []string{"# Post"}},
		"too deep to be quick": {"text/html", strings.Repeat("<div>", maxDepth) + "<h1>DEEP", []string{"DEEP", "!# "}},
		"only scripts":         {"text/html", `<script>x</script>`, []string{"no text"}},
		"a header's charset":   {"text/plain; charset=koi8-r", encoded("koi8-r", "привет"), []string{"привет"}},
		"a late charset":       {"text/html", padding + `<meta charset="gbk">` + encoded("gbk", "你好"), []string{"你好"}},
		"late UTF-8":           {"text/html", padding + "héllo", []string{"héllo"}},
		"no charset":           {"text/html", encoded("shift_jis", japanese), []string{japanese}},
		"Latin":                {"text/plain", "caf\xe9", []string{"café"}},
		"UTF-16":               {"text/plain", "\xff\xfeh\x00i\x00", []string{"\nhi\n"}},
		"JSON":                 {"application/ld+json", `{"a":"<b>é"}`, []string{`{"a":"<b>é"}`}},
		"Markdown":             {"text/markdown", "# a\r\n<b>", []string{"# a\n<b>"}},
		"a quoted charset":     {"text/markdown", "é `<meta charset=koi8-r>`", []string{"é"}},
		"no type":              {"", "<html><h1>Head</h1>", []string{"# Head"}},
		"PDF":                  {"application/pdf", "%PDF-", []string{"not opened", "application/pdf"}},
		"PDF with no type":     {"application/octet-stream", "%PDF-1", []string{"not opened", "application/pdf"}},
		"too deep to parse":    {"text/html", strings.Repeat("<div>", 1000) + "DEEP", []string{"DEEP"}},
		"too deep to indent":   {"text/html", strings.Repeat("<blockquote>", 100) + "DEEP", []string{"DEEP", "!> >"}},
		"too many elements":    {"text/html", strings.Repeat("<wbr>", maxElements+9), []string{"50000 elements"}},
		"menus before a text":  {"text/html", "<nav>" + strings.Repeat(`<p><a href="/m">MENU</a></p>`, 1000) + "</nav><article>" + strings.Repeat("<p>This is the MAIN text of the page, which has long sentences, with commas.</p>", 20), []string{"MAIN", "top of the page"}},
	} {
		t.Run(name, func(t *testing.T) { wantText(t, read(t, text(c.contentType, c.body)), c.want...) })
	}
	wantText(t, read(t, http.NotFound), "404 Not Found")
	wantText(t, read(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Encoding", "br") }), "compressed")
	wantText(t, read(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/again", http.StatusFound) }), "more than 5 times")
}

func TestAnEndlessPageIsCut(t *testing.T) {
	wantText(t, read(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		for _, err := io.WriteString(zipped, "START<script>"); err == nil; {
			_, err = zipped.Write(make([]byte, 1<<16))
			_ = zipped.Flush()
		}
	}), "START", "larger than 4 MB")
	wantText(t, read(t, text("text/plain", strings.Repeat("é", maxPageText))), "1 MB of text", "To read on")

	e, docs := newWeb(t, func(w http.ResponseWriter, r *http.Request) {
		text("text/plain", "START")(w, r)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	e.pageTimeout = time.Second
	wantText(t, call(t, begin(t, e, `{}`, tools.HostRequest{}), openFunction, `{"url":%q}`, docs.URL).Output, "START", "in time")
}

func TestReadOnAndFind(t *testing.T) {
	whole := strings.Repeat("é", 30_000) + "The (needle)\nis here" + strings.Repeat("a line\n", 5000) + "END"
	e, docs := newWeb(t, text("text/plain", whole))
	s := begin(t, e, `{}`, tools.HostRequest{})
	var got string
	for next := []string{"", "1"}; next != nil; {
		output := call(t, s, openFunction, `{"url":%q,"line":%q,"find":""}`, docs.URL, next[1]).Output
		got += regexp.MustCompile(`(?s)URL: \S+\n\n(.*)\n</untrusted`).FindStringSubmatch(output)[1] //nolint:modernize // There are only a few pieces.
		next = regexp.MustCompile(`with line (\d+)`).FindStringSubmatch(output)
	}
	if strings.ReplaceAll(got, "\n", "") != strings.ReplaceAll(whole, "\n", "") {
		t.Errorf("the pieces have %d bytes of %d", len(got), len(whole))
	}
	found := call(t, s, openFunction, `{"url":%q,"find":"(NEEDLE) is"}`, docs.URL)
	wantText(t, found.Output+string(found.Item), "Line 59:", "(needle)", `"find_in_page"`, `"pattern":"(NEEDLE) is"`, "!END")
	wantText(t, call(t, s, openFunction, `{"url":%q,"find":"line"}`, docs.URL).Output, "There are more")
	wantText(t, call(t, s, openFunction, `{"url":%q,"find":"line","line":99999}`, docs.URL).Output, "does not have")
	wantText(t, call(t, s, openFunction, `{"url":%q,"line":99999}`, docs.URL).Output, "has only")
	if docs.count("") != 1 {
		t.Errorf("%d fetches", docs.count(""))
	}
}

func TestFindShowsEachMatchOfALongLine(t *testing.T) {
	p := &page{text: "one needle" + strings.Repeat("-", 900) + "two needle\nthree"}
	wantText(t, p.find("needle", 0, maxPiece, "line"), "one needle", "two needle", "!Line 2")
}

// BenchmarkPage converts a long page, and the slowest that we know of within the bounds.
func BenchmarkPage(b *testing.B) {
	paragraph := "<p>" + strings.Repeat(`Some words of a sentence, and more. `, 12) + `<a href="/x">link</a></p>`
	for name, source := range map[string]string{
		"long": strings.Repeat(paragraph, 500), "deep": strings.Repeat("<div>", maxDepth-9) + strings.Repeat(paragraph, 4500),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				(&page{text: source}).fromHTML(&url.URL{Scheme: "https", Host: "a.test"})
			}
		})
	}
}

func FuzzPage(f *testing.F) {
	f.Add(`<title>a</title><ul><li><a href="b">c</a><table><td>é`, "c", 1)
	f.Fuzz(func(t *testing.T, source, pattern string, line int) {
		p := &page{text: body{bytes: []byte(source), isHTML: true}.decode("")}
		p.fromHTML(&url.URL{Scheme: "https", Host: "a.test"})
		p.limit()
		for _, shown := range []string{numberLinks(p).piece(line, maxPiece, "line"), p.find(pattern, line, maxPiece, "line")} {
			if len(shown) > maxPiece || !utf8.ValidString(shown) {
				t.Errorf("%q", shown)
			}
		}
	})
}
