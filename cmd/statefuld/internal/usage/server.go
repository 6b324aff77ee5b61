package usage

import (
	"encoding/json"
	"errors"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/team"
)

// ParseRows reads a server's answer to GET /usage.
func ParseRows(answer []byte) ([]ledger.Row, error) {
	var list struct {
		Data []struct {
			Day              ledger.Day
			Key, Model       string
			Turns, Unmetered int64
			Input            int64 `json:"input_tokens"`
			Cached           int64 `json:"cached_tokens"`
			Output           int64 `json:"output_tokens"`
			Cost             *float64
			UnpricedTurns    int64   `json:"unpriced_turns"`
			UnpricedTokens   int64   `json:"unpriced_tokens"`
			EstimatedTokens  int64   `json:"estimated_tokens"`
			EstimatedCost    float64 `json:"estimated_cost"`
		}
	}
	notUsage := errors.New("its answer is not a statefuld's list of usage")
	if json.Unmarshal(answer, &list) != nil || list.Data == nil {
		return nil, notUsage
	}
	var rows []ledger.Row
	for _, r := range list.Data {
		if r.Day == "" {
			return nil, notUsage
		}
		if r.Model == "" { // It holds only searches.
			continue
		}
		counts := ledger.Counts{
			Turns: r.Turns, Unmetered: r.Unmetered, InputTokens: r.Input, CachedTokens: r.Cached, OutputTokens: r.Output,
			UnpricedTurns: r.UnpricedTurns, UnpricedTokens: r.UnpricedTokens, EstimatedTokens: r.EstimatedTokens, EstimatedCost: r.EstimatedCost,
		}
		if r.Cost != nil {
			counts.Priced, counts.Cost = true, *r.Cost
		}
		rows = append(rows, ledger.Row{Day: r.Day, KeyName: r.Key, Model: r.Model, Counts: counts})
	}
	return rows, nil
}

// ParsePrices reads the prices in a statefuld's answer to GET /models. An older one names none.
func ParsePrices(list []byte) map[string]team.Price {
	prices := map[string]team.Price{}
	for entry := range rawjson.Value(list).Get("data").Elements() {
		var price *team.Price
		if json.Unmarshal(entry.Get(team.PriceField), &price) == nil && price != nil {
			prices[entry.Get("id").Str()] = *price
		}
	}
	return prices
}
