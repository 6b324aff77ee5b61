package tools

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// numbered joins n copies of a text with commas. In each, N stands for its number and M for the next.
func numbered(n int, text string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.NewReplacer("N", fmt.Sprint(i), "M", fmt.Sprint(i+1)).Replace(text)
	}
	return strings.Join(copies, ",")
}

var costlySchemas = map[string]string{
	"shared unions": `{"$ref":"#/$defs/0","$defs":{"14":` + withProperty(`{}`, ``) + `,` +
		numbered(14, `"N":{"anyOf":[{"$ref":"#/$defs/M"},{"$ref":"#/$defs/M"}]}`) + `}}`,
	"described references": withProperty(`{"$ref":"#/$defs/0","description":"a"}`, `,"$defs":{`+
		numbered(20, `"N":{"description":"b","items":[{"$ref":"#/$defs/M","description":"a"},{"$ref":"#/$defs/M","description":"a"}]}`)+`}`),
	"many keywords":     withProperty(`{}`, `,"allOf":[`+numbered(1000, `{"kN":0}`)+`]`),
	"many descriptions": withProperty(`{}`, `,"allOf":[`+numbered(1000, `{"description":"N"}`)+`]`),
	"one property":      `{"allOf":[` + numbered(1000, `{"properties":{"p":{"kN":0}}}`) + `]}`,
	"a repeated name":   `{"allOf":[],"properties":{` + numbered(1000, `"p":{"kN":0}`) + `}}`,
	"a long type":       withProperty(`{"type":[`+numbered(12, `"string"`)+`],"anyOf":[`+numbered(12000, `{}`)+`]}`, ``),
	"nested unions": strings.Repeat(`{"anyOf":[`+withProperty(`{}`, ``)+`,`, 30) +
		withProperty(`{"title":"`+strings.Repeat("x", 4000)+`"}`, ``) + strings.Repeat(`]}`, 30),
}

func lowered(cache SchemaCache, tenant string, schemas ...string) (results []rawjson.Value) {
	tools := make([]Tool, len(schemas))
	for i, schema := range schemas {
		tools[i].Parameters = rawjson.Value(schema)
	}
	(&Set{all: tools}).RewriteSchemas(cache, tenant)
	for _, t := range tools {
		results = append(results, t.Parameters)
	}
	return results
}

func TestCostlySchemasShareOneBudget(t *testing.T) {
	for name, schema := range costlySchemas {
		var budget schemaBudget
		for i := range 8 {
			got := budget.rewrite(rawjson.Value(schema))
			if !rawjson.IsObject(got) || !bytes.Contains(got, []byte(`"p":`)) || i == 7 && len(got) > (1+frugalCopies)*len(schema) {
				t.Errorf("%s: %d bytes became %d: %.200s", name, len(schema), len(got), got)
			}
		}
		if budget.shared != sharedBytes {
			t.Errorf("%s: the cost was counted as %+v", name, budget)
		}
		for ordinary, c := range rewrittenSchemas {
			if string(budget.rewrite(rawjson.Value(c.schema))) != c.want {
				t.Errorf("%s has changed how %s is lowered", name, ordinary)
			}
		}
	}
}

func TestASpentBudgetStillOffersEveryProperty(t *testing.T) {
	budget := schemaBudget{total: requestBytes}
	const form = `{"allOf":[{"$ref":"#/$defs/base"}],"properties":{"qN":{}}}`
	got := budget.rewrite(rawjson.Value(`{"oneOf":[` + numbered(2, form) + `],"$defs":{"base":` + withProperty(`{}`, ``) + `}}`))
	if string(got.Get("properties")) != `{"q0":{},"p":{},"q1":{}}` || !strings.Contains(got.Get("description").Str(), "2. q1. The parameters of #/$defs/base") {
		t.Errorf("got %s", got)
	}
	if budget.total != requestBytes {
		t.Errorf("the budget is %+v", budget)
	}
}

func TestCostlySchemasAreLoweredOnceAndAlwaysAlike(t *testing.T) {
	cache, schemas := mapCache{}, slices.Repeat([]string{costlySchemas["nested unions"], ordinarySchema}, 6)
	lowered(cache, "a", schemas...)
	first, again, others := lowered(cache, "a", schemas...), lowered(cache, "a", schemas...), lowered(cache, "b", schemas...)
	if &first[0][0] != &again[0][0] || &first[0][0] == &others[0][0] {
		t.Error("the result is not kept for its tenant alone")
	}
	later := lowered(cache, "a", append(schemas, costlySchemas["shared unions"])...)
	for i := range first {
		if !bytes.Equal(first[i], later[i]) {
			t.Errorf("a tool that was found later has changed tool %d", i)
		}
	}
}

func BenchmarkCostlySchemas(b *testing.B) {
	for name, schema := range costlySchemas {
		b.Run(name, func(b *testing.B) {
			for schemas := slices.Repeat([]string{schema}, 256<<10/len(schema)); b.Loop(); {
				lowered(mapCache{}, "", schemas...)
			}
		})
	}
}
