package httpapi

import (
	"encoding/json"
	"net/http"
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
}

// usage lists the rows of the ledger that the caller may see.
func (s *Server) usage(r *request) (rawjson.Value, error) {
	from, to, err := r.period()
	if err != nil {
		return nil, err
	}
	rows, err := s.ledger.Rows(r.ctx, ledger.Query{From: from, To: to, Tenant: s.visibleTenant(r.caller)})
	if err != nil {
		return nil, usageUnavailable(err)
	}
	list := usageList{Object: "list", Data: []usageRow{}}
	for _, row := range rows {
		if row.Model != "" { // The others hold only bytes, for the status page.
			list.Data = append(list.Data, newUsageRow(row))
		}
	}
	return json.Marshal(list)
}

func newUsageRow(row ledger.Row) usageRow {
	u := usageRow{
		Day: row.Day, Key: status.KeyLabel(row.Tenant, row.KeyName), Model: row.Model, Turns: row.Turns, Unmetered: row.Unmetered,
		InputTokens: row.InputTokens, CachedTokens: row.CachedTokens, OutputTokens: row.OutputTokens,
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

// period returns the first and the last day that the request asks for.
func (r *request) period() (from, to ledger.Day, err error) {
	last, err := r.dayParam("to", time.Now().UTC())
	if err != nil {
		return "", "", err
	}
	first, err := r.dayParam("from", last.AddDate(0, 0, 1-status.DefaultDays))
	if err != nil {
		return "", "", err
	}
	if from, to = ledger.DayOf(first), ledger.DayOf(last); from > to {
		return "", "", wire.BadParam("from", "(%s) must not be later than 'to' (%s).", from, to)
	}
	return from, to, nil
}

func (r *request) dayParam(name string, absent time.Time) (time.Time, error) {
	text := strings.TrimSpace(r.QueryParam(name))
	if text == "" {
		return absent, nil
	}
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return day, wire.BadParam(name, "must be a day of the calendar in the form YYYY-MM-DD, and %.40q is not.", text)
	}
	return day, nil
}
