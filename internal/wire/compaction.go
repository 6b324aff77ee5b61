package wire

import (
	"fmt"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// ReadThreshold checks a context_management, and returns the lowest of its
// thresholds in tokens, or 0 if it has none.
func ReadThreshold(management rawjson.Value) (threshold int, err error) {
	if err := is("[")("context_management", management); err != nil {
		return 0, err
	}
	index := 0
	for entry := range management.Elements() {
		path := fmt.Sprintf("context_management[%d].", index)
		index++
		if entry.Get("type").Str() != Compaction {
			return 0, BadParam(path+"type", `must be "compaction".`)
		}
		given := entry.Get("compact_threshold")
		if given.Null() {
			continue
		}
		if err := atLeast(1)(path+"compact_threshold", given); err != nil {
			return 0, err
		}
		if threshold == 0 || given.Count() < threshold {
			threshold = given.Count()
		}
	}
	return threshold, nil
}
