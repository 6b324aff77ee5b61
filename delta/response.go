package delta

// SetResponse replaces [Options.Response] for the events that are still to come.
// Use it for fields that are known only once the upstream has been called.
func (s *Stream) SetResponse(response []byte) { s.opts.Response = response }
