package httpapi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/status"
	"github.com/statefuld/statefuld/internal/turn"
	"github.com/statefuld/statefuld/internal/wire"
)

// TurnUsage is what one turn has used.
type TurnUsage = turn.Usage

type usageList struct {
	Object string     `json:"object"`
	Data   []usageRow `json:"data"`
}

type usageRow struct {
	Day          ledger.Day `json:"day"`
	Key          string     `json:"key"`
	Model        string     `json:"model"`
	Turns        int64      `json:"turns"`
	Unmetered    int64      `json:"unmetered"`
	InputTokens  int64      `json:"input_tokens"`
	CachedTokens int64      `json:"cached_tokens"`
	OutputTokens int64      `json:"output_tokens"`
	Cost         *float64   `json:"cost"` // null if the model had no price

	// Most rows have none of these.
	UnpricedTurns   int64   `json:"unpriced_turns,omitempty"`
	UnpricedTokens  int64   `json:"unpriced_tokens,omitempty"`
	EstimatedTokens int64   `json:"estimated_tokens,omitempty"`
	EstimatedCost   float64 `json:"estimated_cost,omitempty"`
	Searches        int64   `json:"searches,omitempty"`
}

// usage lists the rows of the ledger that the caller may see.
func (s *Server) usage(r *request) (rawjson.Value, error) {
	period, err := r.period("format", "totals")
	if err != nil {
		return nil, err
	}
	isCSV, withTotals, err := r.usageForm()
	if err != nil {
		return nil, err
	}
	rows, err := s.ledger.Rows(r.ctx, period.Of(s.visibleTenant(r.caller)))
	if err != nil {
		return nil, usageUnavailable(err)
	}
	// A row with neither holds only bytes, for the status page.
	rows = slices.DeleteFunc(rows, func(row ledger.Row) bool { return row.Model == "" && row.Searches == 0 })
	if isCSV {
		return nil, r.sendUsageCSV(period, rows, withTotals)
	}
	list := usageList{Object: "list", Data: []usageRow{}}
	for _, row := range rows {
		list.Data = append(list.Data, newUsageRow(row))
	}
	return json.Marshal(list)
}

// usageForm reads the parameters that choose how the rows are written.
func (r *request) usageForm() (isCSV, withTotals bool, err error) {
	format, totals := strings.ToLower(strings.TrimSpace(r.QueryParam("format"))), strings.TrimSpace(r.QueryParam("totals"))
	withTotals, err = strconv.ParseBool(cmp.Or(totals, "false"))
	switch isCSV = format == "csv"; {
	case !isCSV && format != "" && format != "json":
		err = wire.BadParam("format", "must be json or csv, and %.40q is not.", format)
	case err != nil:
		err = wire.BadParam("totals", "must be true or false, and %.40q is not.", totals)
	case withTotals && !isCSV:
		err = wire.BadParam("totals", "needs format=csv.")
	}
	return isCSV, withTotals, err
}

func newUsageRow(row ledger.Row) usageRow {
	u := usageRow{
		Day: row.Day, Key: status.KeyLabel(row.Tenant, row.KeyName), Model: row.Model, Turns: row.Turns, Unmetered: row.Unmetered,
		InputTokens: row.InputTokens, CachedTokens: row.CachedTokens, OutputTokens: row.OutputTokens,
		UnpricedTurns: row.UnpricedTurns, UnpricedTokens: row.UnpricedTokens,
		EstimatedTokens: row.EstimatedTokens, EstimatedCost: row.EstimatedCost, Searches: row.Searches,
	}
	if row.Priced {
		u.Cost = &row.Cost
	}
	return u
}

func usageUnavailable(cause error) *wire.Error {
	return wire.Errorf(http.StatusServiceUnavailable, wire.CodeStore,
		"statefuld cannot read usage from its store just now; its log has the cause. Send the request again.").Because(cause)
}

// period returns the days that the request asks for. others are the further parameters that its route reads.
func (r *request) period(others ...string) (ledger.Period, error) {
	query, err := url.ParseQuery(r.Request().URL.RawQuery)
	if err != nil {
		return ledger.Period{}, wire.Errorf(http.StatusBadRequest, "invalid_value", "The query %.100q cannot be read: %.100s.", r.Request().URL.RawQuery, err)
	}
	period, bad := ledger.ParsePeriod(query, time.Now(), others...)
	if bad != nil {
		return ledger.Period{}, wire.BadParam(bad.Param, "%s", bad.Problem)
	}
	return period, nil
}
