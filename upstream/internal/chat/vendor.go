package chat

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
)

// vendorData is what the upstream needs back with its message. It travels in
// the seal of a reasoning item, so it is the step's [delta.Sealer].
type vendorData struct {
	reasoningField string    // the field that the reasoning came in
	emptyField     bool      // reasoning_content was present, but empty
	sealed         bool      // a seal has been given out
	pending        seal.Data // what no seal holds yet, apart from the details
	details        details
}

// noteReasoningField remembers the first field that held reasoning, because the
// upstream wants its reasoning back under the same name.
func (v *vendorData) noteReasoningField(field string, empty bool) {
	if empty {
		v.emptyField = v.emptyField || field == seal.ReasoningContentField
	} else if v.reasoningField == "" {
		v.reasoningField = field
	}
}

func (v *vendorData) addCallExtra(callID string, extra rawjson.Value) {
	if v.pending.Calls == nil {
		v.pending.Calls = map[string]rawjson.Value{}
	}
	v.pending.Calls[callID] = extra
}

// unsent reports whether there is data that is in no seal yet. DeepSeek wants
// even an empty reasoning_content back on a message with calls.
func (v *vendorData) unsent(hasCalls bool) bool {
	return len(v.details) > 0 || len(v.pending.Extra) > 0 || len(v.pending.Calls) > 0 || v.pending.Signature != "" ||
		hasCalls && v.emptyField && !v.sealed
}

// Tagged notes that reasoning has come between think tags.
func (v *vendorData) Tagged() { v.noteReasoningField(seal.ThinkTagsField, false) }

// Closing returns an encrypted_content with all that no earlier seal has.
func (v *vendorData) Closing() string {
	s := v.pending
	s.Field = v.reasoningField
	if s.Field == "" && v.emptyField {
		s.Field = seal.ReasoningContentField
	}
	s.Details = v.details.list()
	v.pending, v.details, v.sealed = seal.Data{}, nil, true
	return s.String()
}

// Opening returns the encrypted_content for a reasoning item that has only
// begun. Some clients keep no later one, and then the text that they send back
// needs a field to go in, even if it came in reasoning_details alone.
func (v *vendorData) Opening() string {
	s := seal.Data{Field: v.reasoningField}
	if s.Field == "" && len(v.details) > 0 {
		s.Field = seal.ReasoningField
	}
	return s.String()
}

// carryVendorData writes an empty reasoning item to carry the vendor data that
// no earlier reasoning item has sealed.
func (t *translator) carryVendorData() {
	if t.vendor.unsent(len(t.calls.all) > 0) {
		t.step.OpenReasoning(t.vendor.Closing()).Close()
	}
}
