package chat

import (
	"cmp"
	"maps"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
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

// placeholderSignature is what Google takes on a call that Gemini did not make.
var placeholderSignature = rawjson.Value(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)

// withSignatures applies signed_calls to the extra content of a step's calls.
// Gemini signs only the first call of a step, so the others may lack one.
func withSignatures(calls []lower.Call, extraByID map[string]rawjson.Value, rewriter *adapt.Rewriter) map[string]rawjson.Value {
	if len(calls) == 0 || extraByID[calls[0].ClientID] != nil || !rewriter.Use(adapt.SignedCalls) {
		return extraByID
	}
	signed := map[string]rawjson.Value{}
	for _, call := range calls {
		signed[call.ClientID] = extraByID[call.ClientID].Or(placeholderSignature)
	}
	return signed
}
