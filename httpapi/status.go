package httpapi

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/status"
	"github.com/statefuld/statefuld/internal/wire"
)

// statusPage draws the page with what the caller may see. People open it when
// something is wrong, so a store that is away is news on the page and not an error.
// So is a mistake in the period, but for the status code.
func (s *Server) statusPage(r *request) (rawjson.Value, error) {
	now := time.Now().UTC()
	tenant := s.visibleTenant(r.caller)
	page := status.Page{
		Now: now, UsageURL: siblingURL(r.Request(), "usage"),
		Start:    status.Start{BaseURL: r.Scheme() + "://" + r.Request().Host + "/v1", DemoModel: s.opts.DemoModel},
		Draining: s.work.isDraining(), InMemory: !s.opts.StoreUsage,
		Upstreams: s.upstream.Health(tenant), Turns: s.recent.Latest(tenant, s.archive.Lines(r.ctx)...),
	}
	page.SignIn = s.signInOf(r)
	if tenant != everyone {
		page.Reader = status.KeyLabel(tenant, r.caller.keyName)
	}
	var err error
	if page.Period, err = r.period(); err != nil {
		page.Period, page.Mistake = status.DefaultPeriod(now), wire.AsError(err).Message
	}
	// The ledger alone cannot tell of the store's health, because it may be in memory.
	if err = s.store.Ping(r.ctx); err == nil {
		page.Rows, err = s.ledger.Rows(r.ctx, page.Period.Of(tenant))
	}
	page.StoreAway = err != nil
	if page.StoreAway && r.ctx.Err() == nil {
		s.outages.record(page.Now, report.RequestNameOf(r.ctx), r.Path(), usageUnavailable(err))
	}
	page.Budgets = s.budgets(r.ctx, s.visibleKeys(r.caller, page.Rows))

	html, err := page.Render(r.Response().Header())
	if err != nil {
		return nil, err
	}
	if page.Mistake != "" {
		r.Response().WriteHeader(http.StatusBadRequest)
	}
	return nil, r.write(html)
}

// siblingURL leads to another route in a request's folder. It is relative, since a proxy may serve statefuld
// under a path of its own. To a browser, each slash at the end of the path is one more folder to climb out of.
func siblingURL(r *http.Request, route string) string {
	path, _, _ := strings.Cut(r.RequestURI, "?")
	return strings.Repeat("../", len(path)-len(strings.TrimRight(path, "/"))) + route
}

// visibleKeys are those whose budgets a caller is shown. They may have been idle in the period.
func (s *Server) visibleKeys(who caller, rows []ledger.Row) map[caller]bool {
	keys := map[caller]bool{}
	switch {
	case s.gate.servesOnlyThisMachine(): // It has no list of keys.
		for _, row := range rows {
			keys[caller{tenant: row.Tenant, keyName: row.KeyName}] = true
		}
	case s.visibleTenant(who) == everyone:
		for _, key := range s.gate.known() {
			keys[key.caller] = true
		}
	default:
		keys[who] = true
	}
	return keys
}

func (s *Server) budgets(ctx context.Context, keys map[caller]bool) (budgets []status.Budget) {
	for key := range keys {
		if a, hasBudget := s.team.Member(key.tenant, key.keyName).Allowance(ctx); hasBudget {
			budgets = append(budgets, status.Budget{Tenant: key.tenant, KeyName: key.keyName, Allowance: a})
		}
	}
	return budgets
}
