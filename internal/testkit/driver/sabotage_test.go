package driver

import (
	"slices"
	"strings"
	"testing"
)

// sabotages falsify a turn's record as a fault in statefuld would, by the name of the check that must notice.
var sabotages = map[string]func(*turn){
	"order":       eachCall(func(_ *turn, c *call) { slices.Reverse(c.read) }),
	"reasoning":   eachCall(func(_ *turn, c *call) { c.read = append(c.read, mark{reasoning, -1}) }),
	"system text": eachCall(func(tn *turn, c *call) { c.read = without(c.read, tn.instructions) }),
	"loss": eachCall(func(_ *turn, c *call) {
		if users := only(c.read, userText); len(users) > 1 {
			c.read = without(c.read, users[0])
		}
	}),
	"images":   eachCall(func(_ *turn, c *call) { c.read = without(c.read, only(c.read, image)...) }),
	"repeated": func(tn *turn) { tn.calls = append(tn.calls, tn.calls...) },
	"paid twice": eachCall(func(tn *turn, c *call) {
		other := *c
		other.size++
		tn.calls = append(tn.calls, &other)
	}),
	"needless summary": eachCall(func(_ *turn, c *call) { c.isSummary = true }),
	"budget": func(tn *turn) {
		if s := tn.world.budgeted; s != nil {
			s.budget = 0
		}
	},
	"stream":    func(tn *turn) { tn.events = tn.events[min(1, len(tn.events)):] },
	"calls":     eachCall(func(_ *turn, c *call) { c.isOrphan = true }),
	"tool runs": func(tn *turn) { tn.runs = append(tn.runs, tn.runs...) },
	"answer":    eachCall(func(_ *turn, c *call) { c.isMute = true }),
	"deltas":    eachCall(func(_ *turn, c *call) { c.spoken += " on" }),
	"failure": func(tn *turn) {
		tn.calls, tn.response = nil, nil
	},
	"fallback": func(tn *turn) {
		if i := slices.IndexFunc(tn.calls, func(c *call) bool { return c.fault != nil && c.fault.fallsBack }); i >= 0 {
			tn.calls, tn.response = tn.calls[:i+1], nil
		}
	},
	"response's usage": eachCall(func(_ *turn, c *call) { c.bill.output *= 2 }),
	"ledger": func(tn *turn) {
		tn.before[tn.world.near]["lost"] = tokens{1, 1}
	},
}

func eachCall(change func(*turn, *call)) func(*turn) {
	return func(tn *turn) {
		for _, c := range tn.calls {
			change(tn, c)
		}
	}
}

func without(marks []mark, gone ...mark) []mark {
	return slices.DeleteFunc(slices.Clone(marks), func(m mark) bool { return slices.Contains(gone, m) })
}

func TestEveryCheckCanFail(t *testing.T) {
	var names []string
	for _, row := range callChecks {
		names = append(names, row.name)
	}
	for _, row := range turnChecks {
		names = append(names, row.name)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if sabotages[name] == nil {
				t.Fatal("the check has no sabotage")
			}
			const seeds = 20
			for seed := range uint64(seeds) {
				if err := newWorld(t, seed).play(sabotages[name]); err != nil && strings.HasPrefix(err.Error(), name+":") {
					return
				}
			}
			t.Errorf("its sabotage went unnoticed in %d runs", seeds)
		})
	}
}
