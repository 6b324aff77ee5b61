package delta

// Limits are the counts of tokens at which an upstream stops an answer. Zero stands for one that is not known.
type Limits struct {
	Output int
	Total  int // of the input and the output together
}

// StopsAt is for a Responses upstream that calls every answer completed. An answer whose
// usage is exactly at one of the limits is then incomplete. One that has passed a limit
// shows that the limit did not hold. An answer that ends by itself on the last token
// allowed has the same usage as one that was cut, so it too is called incomplete.
func (s *Step) StopsAt(l Limits) { s.limits = l }

func (s *Step) isAtLimit() bool {
	u := s.outcome.Usage
	return u != nil && u.OutputTokens > 0 && (u.OutputTokens == s.limits.Output || u.InputTokens+u.OutputTokens == s.limits.Total)
}
