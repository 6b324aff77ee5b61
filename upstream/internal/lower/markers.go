package lower

import "slices"

// Some APIs write their prompt cache only at a marker, and look for an entry only
// a few blocks before one. So a request is marked at its own end, and again where
// the request before it ended. That place is worked out from the context alone,
// and so is right after a restart, on another replica and on any branch.

// markedLength returns how many of the pieces the request before this one had:
// those before the last answer. It returns all of them if there is no answer, or
// if the API has no markers.
func (e *encoding) markedLength(pieces, partners []*piece) int {
	length := len(pieces)
	if !e.accepts.Demands.CacheMarkers {
		return length
	}
	foundOurs := false
	for i := 0; i < len(pieces); {
		if !pieces[i].byModel() {
			i++
			continue
		}
		// A program may add assistant messages of its own after the answer,
		// and then only our ids tell the two apart.
		end := stepEnd(pieces, partners, i)
		isOurs := e.request.OnlyModelsAnswer || slices.ContainsFunc(pieces[i:end], func(p *piece) bool { return p.hasOurID && p.byModel() })
		if isOurs || !foundOurs {
			length, foundOurs = i, isOurs
		}
		i = end
	}
	return length
}

// endRequest marks the last of some messages, if the API has markers.
func (e *encoding) endRequest(messages []Message) []Message {
	for i, m := range slices.Backward(messages) {
		if m.isWritten() {
			messages[i].EndsRequest = e.accepts.Demands.CacheMarkers
			break
		}
	}
	return messages
}
