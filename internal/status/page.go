// Package status draws the status page. The page is one HTML document with its
// style and its charts inline: it has no script, and loads nothing.
//
// The package shows all that it is given. Its caller decides what a reader may see.
package status

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/report"
)

// Page is what one reader is shown.
type Page struct {
	Now    time.Time // in UTC
	Period ledger.Period
	// Mistake says why the period is not the one that was asked for.
	Mistake string
	Reader  string // the label of the only key that is shown; empty if all are
	// UsageURL leads from the page to the list of usage.
	UsageURL string
	Start    Start

	SignIn SignIn

	Draining  bool
	InMemory  bool // Rows are only this replica's, since it started
	StoreAway bool // Rows could not be read
	Upstreams []report.UpstreamHealth

	Rows    []ledger.Row
	Budgets []Budget
	Turns   []report.Line // newest first
}

var (
	//go:embed page.html
	markup string
	//go:embed usage.html
	usageMarkup string
	//go:embed page.css
	pageStyle string
	//go:embed health.html
	healthMarkup string
	//go:embed health.css
	healthStyle string

	style        = pageStyle + healthStyle + signInStyle
	pageTemplate = template.Must(template.New("page").Funcs(formats).Parse(markup + usageMarkup + healthMarkup + signInMarkup))
	styleDigest  = sha256.Sum256([]byte(style))

	// The policy lets a browser apply our one style sheet and send our forms to us, and do nothing else.
	policy = "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleDigest[:]) +
		"'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

// Render returns the page, and sets the headers that must be sent with it.
func (p Page) Render(h http.Header) ([]byte, error) { return render(h, "page", newView(p)) }

func render(h http.Header, name string, data any) ([]byte, error) {
	var html bytes.Buffer
	if err := pageTemplate.ExecuteTemplate(&html, name, data); err != nil {
		return nil, fmt.Errorf("draw the status page: %w", err)
	}
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Security-Policy", policy)
	h.Set("Cache-Control", "no-store")
	h.Set("Referrer-Policy", "same-origin") // With no-referrer, a form would not name its origin.
	h.Set("X-Content-Type-Options", "nosniff")
	return html.Bytes(), nil
}

// A view is a page with everything worked out that the template shows.
type view struct {
	Page
	Style    template.CSS
	KeptDays int

	Verdict      verdict
	Total        sum
	Keys, Models []*group
	Legend       []series
	Charts       []chart
}

func newView(p Page) view {
	v := view{
		Page: p, Verdict: judge(p),
		Style:    template.CSS(style), //nolint:gosec // This is our own file.
		KeptDays: ledger.KeptDays,
	}
	for _, row := range p.Rows {
		v.Total.Add(row.Counts)
	}
	v.Keys, v.Models = byKey(p.Rows, p.Budgets).ranked(v.ByCost()), byModel(p.Rows).ranked(v.ByCost())
	if v.Total.Tokens() > 0 {
		v.Legend = colorModels(v.Models)
		v.Charts = v.charts()
	}
	v.splitKeys()
	return v
}

// KeyLabel is what a key is called on the page and in the list of usage. One
// with no name is called after its tenant, which is a digest and does not give the key away.
func KeyLabel(tenant, keyName string) string {
	if keyName != "" {
		return keyName
	}
	return fmt.Sprintf("key-%.8s", tenant)
}
