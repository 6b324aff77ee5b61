package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gogs/chardet"
	"golang.org/x/net/html/charset"
)

const (
	pageTimeout    = 20 * time.Second
	maxPageBytes   = 4 << 20
	maxConversions = 4 // at one time, as each may take much memory
)

var (
	htmlType = regexp.MustCompile(`^(text/html|application/xhtml\+xml)$`)
	textType = regexp.MustCompile(`^text/|^application/(.*\+|x-)?(json|ndjson|xml|yaml|toml|markdown|javascript|sh)$`)
)

// fetch returns a page, or an error for the model.
func (e *Engine) fetch(ctx context.Context, u *url.URL, allowed domains) (*page, error) {
	p, err := e.download(ctx, u, allowed)
	if err = e.explain(err); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		e.log.Info("a web page was not opened", "cause", err)
	}
	return p, err
}

func (e *Engine) download(turn context.Context, u *url.URL, allowed domains) (*page, error) {
	ctx, cancel := context.WithTimeout(turn, e.pageTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, causeOf(err)
	}
	request.Header = http.Header{"User-Agent": {userAgent}, "Accept": {"text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.5"}}
	client := &http.Client{Transport: e.guard, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(next.URL.String()) > maxURL {
			return ruleError("it redirects to a URL that is too long")
		}
		return errors.Join(checkRedirect(next, via), checkForm(next.URL), allowed.check(next.URL))
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, causeOf(err)
	}
	defer response.Body.Close()
	body, err := readBody(response)
	if err != nil {
		return nil, err
	}
	select {
	case e.conversions <- struct{}{}:
		defer func() { <-e.conversions }()
	case <-turn.Done():
		return nil, causeOf(turn.Err())
	}
	p := &page{url: response.Request.URL.String(), text: body.decode(response.Header.Get("Content-Type")), cut: body.cut}
	if body.isHTML {
		p.fromHTML(response.Request.URL)
	}
	p.limit()
	return p, nil
}

type body struct {
	bytes  []byte
	isHTML bool
	cut    string // why there is no more, if the page goes on
}

func readBody(response *http.Response) (body, error) {
	if response.StatusCode >= http.StatusMultipleChoices {
		return body{}, fmt.Errorf("the site answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	if coding := response.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") { // Go has undone gzip
		return body{}, errors.New("the site compressed the page in a way that was not asked for")
	}
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	isUnknown := mediaType == "" || mediaType == "application/octet-stream"
	if !isUnknown && !textType.MatchString(mediaType) {
		return body{}, unreadable(mediaType)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes+1))
	b := body{bytes: data}
	switch {
	case err != nil && (len(data) == 0 || errors.Is(err, context.Canceled)):
		return body{}, causeOf(err)
	case err != nil:
		b.cut = "the rest did not arrive in time, or the connection broke"
	case len(data) > maxPageBytes:
		b.cut = fmt.Sprintf("it is larger than %d MB", maxPageBytes>>20)
	}
	if isUnknown {
		if mediaType, _, _ = strings.Cut(http.DetectContentType(data), ";"); !textType.MatchString(mediaType) {
			return body{}, unreadable(mediaType)
		}
	}
	b.isHTML = htmlType.MatchString(mediaType)
	return b, nil
}

func unreadable(mediaType string) error {
	return fmt.Errorf("its type is %s, and only HTML, plain text, Markdown and JSON can be read", oneLine(mediaType, 80))
}

var declaredCharset = regexp.MustCompile(`(?i)<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)`)

// decode returns a page as UTF-8.
func (b body) decode(contentType string) string {
	data := b.bytes
	encoding, name, isCertain := charset.DetermineEncoding(data, contentType)
	// The library answers windows-1252 when the first kilobyte tells it nothing. It also believes a <meta> that a text only quotes.
	if !isCertain && (name == "windows-1252" || !b.isHTML) {
		if guessed, _ := charset.Lookup(guessCharset(data)); guessed != nil {
			encoding = guessed
		}
	}
	if decoded, err := encoding.NewDecoder().Bytes(data); err == nil {
		data = decoded
	}
	return strings.ToValidUTF8(string(bytes.TrimPrefix(data, []byte("\uFEFF"))), "\uFFFD")
}

func guessCharset(data []byte) string {
	whole := data // a cut may have split the last character
	for range utf8.UTFMax - 1 {
		if r, _ := utf8.DecodeLastRune(whole); r == utf8.RuneError && len(whole) > 1<<10 {
			whole = whole[:len(whole)-1]
		}
	}
	if utf8.Valid(whole) {
		return "utf-8"
	}
	start := data[:min(len(data), 64<<10)]
	if match := declaredCharset.FindSubmatch(start); match != nil {
		return string(match[1])
	}
	if guess, err := chardet.NewHtmlDetector().DetectBest(start); err == nil && guess.Confidence >= 50 {
		return strings.Replace(guess.Charset, "GB-", "GB", 1)
	}
	return ""
}
