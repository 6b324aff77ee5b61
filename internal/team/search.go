package team

import "context"

// CheckSearch refuses a search outside a turn to a key that may use no model, or has spent its budget.
func (m Member) CheckSearch(ctx context.Context) error {
	if m.rules.Models != nil && len(m.rules.Models) == 0 {
		return m.CheckModel("")
	}
	return m.CheckBudget(ctx)
}
