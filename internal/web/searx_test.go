package web

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/tools"
)

// searxSettings replace all of the defaults, so the only engine is the test's own.
const searxSettings = `
general: {debug: false, instance_name: test}
brand: {}
search: {safe_search: 0, autocomplete: "", default_lang: "", ban_time_on_fail: 0, max_ban_time_on_fail: 0}
server: {port: %s, bind_address: 127.0.0.1, secret_key: test, base_url: false, image_proxy: false, http_protocol_version: "1.0", method: GET, default_http_headers: {}}
ui: {static_path: /usr/share/python3-searx/static, templates_path: /usr/share/python3-searx/templates, default_theme: oscar, default_locale: "", theme_args: {oscar_style: logicodev}}
preferences: {lock: []}
outgoing: {request_timeout: 20.0, useragent_suffix: "", pool_connections: 10, pool_maxsize: 10}
locales: {en: English}
doi_resolvers: {none: "http://127.0.0.1/"}
default_doi_resolver: none
engines:
  - {name: local, shortcut: l, engine: json_engine, categories: general, enable_http: true, search_url: "%s/?q={query}", url_query: link, title_query: name, content_query: about}
`

// Debian's searx is SearXNG's ancestor, and has the same API.
func TestRealSearx(t *testing.T) {
	program := testkit.Program(t, "searx-run")
	index := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("q") == "break" {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		text("application/json", fmt.Sprintf(`[{"link":"https://go.test/doc","name":"Go","about":%q}]`, "about "+r.FormValue("q")))(w, r)
	})
	addr := testkit.FreeAddr(t)
	searx := testkit.NewProcess(t, addr, program)
	settings := filepath.Join(searx.Dir, "settings.yml")
	testkit.Must(t, os.WriteFile(settings, fmt.Appendf(nil, searxSettings, strings.TrimPrefix(addr, "127.0.0.1:"), index.URL), 0o600))
	searx.Env = []string{"SEARX_SETTINGS_PATH=" + settings}
	searx.Start()

	e := newEngine(t, Config{Service: "searxng", URL: "http://" + addr + "/"})
	testkit.Must(t, e.Check(t.Context()))
	s := begin(t, e, `{}`, tools.HostRequest{})
	wantText(t, call(t, s, searchFunction, `{"query":"c++ & 日本"}`).Output, "https://go.test/doc", "about c++ & 日本")
	wantText(t, call(t, s, searchFunction, `{"query":"break"}`).Output, "engines did not answer")
	wantText(t, fmt.Sprint(newEngine(t, Config{Service: "searxng", URL: "http://" + addr + "/wrong"}).Check(t.Context())), "search_url")
}
