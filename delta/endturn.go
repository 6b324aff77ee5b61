package delta

// SetEndTurn replaces the upstream's end_turn in a response that has ended.
func (i Internal) SetEndTurn(ends bool) { i.stream.outcome.EndTurn = &ends }
