package status

// A table is the groups that are in sight, and those that a click unfolds.
type table struct {
	Noun            string
	Top, Folded     []*group
	Priced, Budgets bool // whether it has those columns
	ByCost          bool
	HasParts        bool
}

// Tables are those of the keys and of the models.
func (v view) Tables() []table { return []table{v.table("key", v.Keys), v.table("model", v.Models)} }

// table keeps in sight the largest groups, and any key that has spent its budget.
func (v view) table(noun string, ranked []*group) table {
	const largest = 8
	t := table{Noun: noun, Priced: v.Total.Priced, ByCost: v.ByCost()}
	for i, g := range ranked {
		t.Budgets = t.Budgets || g.Budget != nil
		t.HasParts = t.HasParts || len(g.Parts) > 0
		if i < largest || g.Budget != nil && g.Budget.Left() == 0 {
			t.Top = append(t.Top, g)
		} else {
			t.Folded = append(t.Folded, g)
		}
	}
	return t
}

// Rest is the table of the folded groups.
func (t table) Rest() table {
	t.Top, t.Folded = t.Folded, nil
	return t
}
