package window

import (
	"slices"

	"github.com/statefuld/statefuld/internal/wire"
)

// Tokens returns the size of a request: the upstream's own count up to the last answer
// in it, and an estimate of the rest. countOf gives a response's count, or 0 if that is not known.
func Tokens(requestFields []byte, visible []wire.Item, countOf func(response wire.ID) int) int {
	for i, item := range slices.Backward(visible) {
		h := wire.HeaderOf(item.JSON)
		if roleOf(h) == Summary {
			break // Any earlier count is of a context that has shrunk since.
		}
		response, _, isOurs := wire.ParseItemID(h.ID)
		if !isOurs || roleOf(h) != Model || holdsResult(h, item.JSON) {
			continue
		}
		if counted := countOf(response); counted > 0 {
			return counted + Estimate(visible[i+1:]...)
		}
		break
	}
	return EstimateText(requestFields) + Estimate(visible...)
}
