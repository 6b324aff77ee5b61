package status

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

var (
	shots  = flag.String("shots", "", "a folder for a screenshot of each page on each screen")
	redraw = flag.Bool("redraw", false, "with -run InBrowser, draw docs/status.png again")
)

// faults is a script that lists what a reader would find wrong with the page.
const faults = `(() => {
	const found = [], all = selector => [...document.querySelectorAll(selector)]
	const brightness = color => color.match(/\d+/g).slice(0, 3).reduce((sum, n) => sum + +n, 0) / 3
	const body = getComputedStyle(document.body), dark = matchMedia('(prefers-color-scheme: dark)').matches
	if (body.maxWidth == 'none') found.push('the policy refused the style')
	if (brightness(body.backgroundColor) < 128 != dark || brightness(body.color) > 128 != dark) found.push('the colors are of the other scheme')
	if (all('script, img, body style').length || performance.getEntriesByType('resource').length) found.push('a name became markup')

	all('details').forEach(d => d.open = true)
	if (document.documentElement.scrollWidth > screen.width) found.push('the page scrolls sideways')
	for (const e of all('section, td, th, li, nav a, input, pre'))
		if (e.scrollWidth > e.clientWidth + 1) found.push('cut off: ' + e.innerText.slice(0, 30))
	if (all('tbody th').some(e => e.clientWidth < 100)) found.push('the names have no room')
	for (const chart of all('.chart')) {
		const card = chart.closest('section').getBoundingClientRect()
		const labels = [...chart.querySelectorAll('text')].map(e => e.getBoundingClientRect())
		if (labels.some(a => a.left < card.left || a.right > card.right)) found.push('a label is outside its chart')
		if (labels.some(a => labels.some(b => a != b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom))) found.push('labels overlap')
		if ([...chart.querySelectorAll('rect')].some(e => e.getBoundingClientRect().width < 1.5)) found.push('a bar is too thin to see')
	}
	all('details').forEach(d => d.open = false)
	return found.slice(0, 5).join('; ')
})()`

type renderer interface {
	Render(http.Header) ([]byte, error)
}

func servePage(t *testing.T, p renderer) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		html, err := p.Render(w.Header())
		if err != nil {
			t.Error(err)
		}
		_, _ = w.Write(html)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestInBrowser(t *testing.T) {
	browser := testkit.NewBrowser(t)
	if *redraw {
		drawPicture(t, browser)
	}
	pages := map[string]renderer{
		"signin": SignInPage{URL: "status", Hint: "This server does not know that key."},
		"empty":  emptyPage(), "demo": demoPage(), "marked": markedPage(), "first": firstTurnPage(), "team": teamPage(), "crowded": crowdedPage(), "outage": outagePage(), "failing": failingPage()}
	screens := map[string]testkit.Screen{
		"desk": {Width: 1120, Height: 800}, "dark": {Width: 880, Height: 800, Dark: true}, "phone": {Width: 320, Height: 740, Phone: true},
	}
	for name, page := range pages {
		browser.Open(servePage(t, page))
		for device, screen := range screens {
			browser.Use(screen)
			if found := browser.Eval(faults); found != "" {
				t.Errorf("%s on %s: %s", name, device, found)
			}
			if *shots != "" {
				browser.Eval("String(document.querySelector('.groups summary')?.parentNode.setAttribute('open', ''))")
				screen.Height, _ = strconv.Atoi(browser.Eval("String(Math.ceil(document.documentElement.offsetHeight))"))
				browser.Use(screen)
				testkit.Must(t, os.WriteFile(filepath.Join(*shots, name+"-"+device+".png"), browser.Screenshot(), 0o600))
			}
		}
		if text := browser.Eval("document.body.innerText"); name == "crowded" && !strings.Contains(text, oddNames[0]) {
			t.Errorf("the page does not show %s as text", oddNames[0])
		}
	}
}

func TestAKeyOpensToItsModels(t *testing.T) {
	browser := testkit.NewBrowser(t)
	browser.Open(servePage(t, teamPage()))
	const shown = "String([...document.querySelectorAll('.part')].filter(e => e.offsetHeight).length)"
	before := browser.Eval(shown)
	browser.Eval("String(document.querySelector('.groups summary').click())")
	if after := browser.Eval(shown); before != "0" || after != "3" {
		t.Errorf("%s models were in sight, and %s after a click", before, after)
	}
}

func drawPicture(t *testing.T, browser *testkit.Browser) {
	browser.Use(testkit.Screen{Width: 1120, Height: 1022})
	browser.Open(servePage(t, teamPage()))
	testkit.Must(t, os.WriteFile(testkit.Path(t, "docs", "status.png"), browser.Screenshot(), 0o600))
}
