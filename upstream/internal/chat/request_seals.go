package chat

import (
	"cmp"
	"maps"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// mergeSeals gathers all that the seals of a step say must go back.
func mergeSeals(step []*lower.Text) (all seal.Data) {
	var entries []rawjson.Value
	for _, text := range step {
		sealed := text.Seal
		if sealed == nil {
			continue
		}
		all.Field, all.Extra = cmp.Or(all.Field, sealed.Field), sealed.Extra.Or(all.Extra)
		entries = slices.AppendSeq(entries, sealed.Details.Elements())
		if all.Calls == nil && len(sealed.Calls) > 0 {
			all.Calls = map[string]rawjson.Value{}
		}
		maps.Copy(all.Calls, sealed.Calls)
	}
	all.Details = rejoin(entries)
	return all
}
