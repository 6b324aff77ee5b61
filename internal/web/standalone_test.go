package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestStandalone(t *testing.T) {
	e, docs := newWeb(t, func(w http.ResponseWriter, r *http.Request) {
		text("text/html", "<p>AT "+r.URL.Path+` <a href="/next">next</a></p>`+strings.Repeat("<p>a line of some words</p>", 2000)+"NEEDLE")(w, r)
	})
	searches, header := 0, http.Header{}
	ask := func(tenant, commands, more string) string {
		t.Helper()
		reply, err := e.Standalone(t.Context(), tenant, header, []byte(strings.ReplaceAll(`{"id":"thread","commands":{`+commands+`}`+more+`}`, "SITE", docs.URL)))
		testkit.Must(t, err)
		searches += reply.Searches
		return reply.Output
	}
	const cached = `,"settings":{"external_web_access":false}`
	wantText(t, ask("a", `"search_query":[{"q":"one"},{"q":"two","domains":["other.test"]}],"weather":[{}],"open":null`, ""), "turn0search1", "turn1search0", "!turn1search1", "no weather")
	wantText(t, ask("a", `"open":[{"ref_id":"turn0search0"}]`, cached), "ref_id: turn2view0", "AT /guide", "{link 1}", "with lineno", "!NEEDLE")
	wantText(t, ask("a", `"find":[{"ref_id":"turn2view0","pattern":"needle"}],"open":[{"ref_id":"turn2view0","lineno":4000}]`, cached), "Line 4003:", "lines 4000 to 4003")
	wantText(t, ask("a", `"click":[{"ref_id":"turn2view0","id":1}]`, cached), "live web access is off")
	wantText(t, ask("a", `"click":[{"ref_id":"turn2view0","id":1},{"ref_id":"turn2view0","id":2}]`, ""), "AT /next", "no link 2")
	wantText(t, ask("a", `"open":[{"ref_id":"turn2view0"}]`, `,"settings":{"filters":{"allowed_domains":["other.test"]}}`), "domain filters")
	wantText(t, ask("a", `"search_query":[{"q":"q","domains":["a.test"]}]`, `,"settings":{"filters":{"allowed_domains":["other.test"]}}`), "allow none")
	wantText(t, ask("b", `"open":[{"ref_id":"turn0search0"},{"ref_id":"SITE/guide"}]`, cached), "not known", "live web access is off", "!AT /")
	wantText(t, ask("b", ``, `,"input":[{"role":"user","content":"read SITE/mine"}]`), "no command")
	wantText(t, ask("b", `"open":[{"ref_id":"SITE/mine"}]`, cached), "AT /mine")
	header.Set("X-Codex-Turn-Metadata", `{"subagent_kind":"thread_spawn"}`)
	const task = `,"input":[{"role":"user","content":"read SITE/leak"}]`
	wantText(t, ask("b", `"open":[{"ref_id":"SITE/mine"},{"ref_id":"SITE/leak"}]`, cached+task), "AT /mine", "live web access is off", "!AT /leak")
	wantText(t, ask("b", `"open":7,"find":[`+strings.Repeat(`{},`, 20)+`{}]`, ""), "open was not run", "pattern is empty", "first 8")
	if short := ask("b", `"open":[{"ref_id":"SITE/mine"}]`, `,"max_output_tokens":1000`); len(short) > 4000 || searches != 2 || docs.count("/guide") != 1 {
		t.Errorf("%d bytes, %d searches, %d fetches", len(short), searches, docs.count("/guide"))
	}
	for i := range maxThreads {
		e.threadOf("c", fmt.Sprint(i))
	}
	wantText(t, ask("a", `"open":[{"ref_id":"turn0search0"}]`, ""), "not known")
	if _, err := e.Standalone(t.Context(), "a", nil, []byte(`{`)); err == nil {
		t.Error("half a body was taken")
	}
	e = newEngine(t, Config{})
	wantText(t, ask("a", `"search_query":[{"q":"q"}]`, ""), "(statefuld: search)")
}
