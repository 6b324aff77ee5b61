package upstream

import (
	"net/http"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestANamedWindowBelongsToItsModelAndTenant(t *testing.T) {
	p := newThreeProviders(t)
	p.Models[0].Fallback = []string{"b"}
	p.a.Always(testkit.Refuse(http.StatusServiceUnavailable, "down"))
	p.b.Always(testkit.Refuse(http.StatusBadRequest, "The maximum context length is 20000 tokens."))
	p.c.Always(testkit.Refuse(http.StatusBadRequest, "The maximum context length is 4096 tokens."))
	c := newRouter(t, p.Routes)
	follow(c, asking("a"))
	follow(c, asking("c"))
	tenant := asking("a").Tenant
	for _, w := range []struct {
		tenant, model string
		listed, want  int
	}{
		{tenant, "a", 0, 0}, {tenant, "b", 0, 20000}, {tenant, "b", 90000, 20000}, {tenant, "b", 15000, 15000},
		{"other", "b", 0, 0}, {tenant, "c", 0, 0}, {tenant, "none", 5, 5},
	} {
		if got := c.WindowOf(w.tenant, w.model, w.listed); got != w.want {
			t.Errorf("%+v: got %d", w, got)
		}
	}
	for _, step := range [][2]int{{20000, 20000}, {20001, 0}} {
		c.learnWindow(tenant, c.table.Load().byName["b"], Call{Usage: &wire.Usage{InputTokens: step[0]}})
		if got := c.WindowOf(tenant, "b", 0); got != step[1] {
			t.Errorf("after a call of %d tokens, the window is %d", step[0], got)
		}
	}
}
