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

// The lengths of a period: unless the reader asks for another, and at most.
const (
	DefaultDays = 30
	MaxDays     = 400
)

// Page is what one reader is shown.
type Page struct {
	Now    time.Time // in UTC
	Days   int       // the length of the period, which ends today
	Reader string    // the label of the only key that is shown; empty if all are
	// UsageURL leads from the page to the list of usage.
	UsageURL string

	Draining  bool
	InMemory  bool // Rows are only this replica's, since it started
	StoreAway bool // Rows could not be read
	Upstreams []report.UpstreamHealth

	Rows    []ledger.Row
	Budgets []Budget
	Turns   []report.Line // newest first
}

// A Budget says how much of its budget a key has used.
type Budget struct {
	Tenant, KeyName string
	UsedPercent     float64
	Per             string // "day", "week" or "month"
	ResetsAt        time.Time
}

// From is a moment of the period's first day.
func (p Page) From() time.Time { return p.Now.AddDate(0, 0, 1-p.Days) }

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	pageStyle string
	//go:embed health.html
	healthMarkup string
	//go:embed health.css
	healthStyle string

	style        = pageStyle + healthStyle
	pageTemplate = template.Must(template.New("page").Funcs(formats).Parse(markup + healthMarkup))
	styleDigest  = sha256.Sum256([]byte(style))

	// The policy lets a browser apply our one style sheet, and do nothing else.
	policy = "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleDigest[:]) +
		"'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

// Render returns the page, and sets the headers that must be sent with it.
func (p Page) Render(h http.Header) ([]byte, error) {
	var html bytes.Buffer
	if err := pageTemplate.Execute(&html, newView(p)); err != nil {
		return nil, fmt.Errorf("draw the status page: %w", err)
	}
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Security-Policy", policy)
	h.Set("Cache-Control", "no-store")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-Content-Type-Options", "nosniff")
	return html.Bytes(), nil
}

// A view is a page with everything worked out that the template shows.
type view struct {
	Page
	Style   template.CSS
	Periods []int

	Verdict      verdict
	Total        sum
	Keys, Models []*group
	Legend       []series
	Charts       []chart
}

func newView(p Page) view {
	v := view{
		Page: p, Verdict: judge(p),
		Style:   template.CSS(style), //nolint:gosec // This is our own file.
		Periods: []int{1, 7, DefaultDays, 90, MaxDays},
	}
	for _, row := range p.Rows {
		v.Total.add(row.Counts)
	}
	v.Keys, v.Models = byKey(p.Rows, p.Budgets).ranked(v.ByCost()), byModel(p.Rows).ranked(v.ByCost())
	if v.Total.Tokens() > 0 {
		v.Legend = colorModels(v.Models)
		v.Charts = v.charts()
	}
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
