package turn

import (
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
)

// takeWindowFields finds out which of the two ways of fitting a context into the
// model's window are statefuld's to do, and keeps their fields from the upstream.
func (t *turn) takeWindowFields() (err error) {
	t.fields = t.request.Fields
	t.truncates = t.fields.Get("truncation").Str() == "auto" && t.takeField("truncation")
	if management := t.fields.Get("context_management"); !management.Blank() && t.takeField("context_management") {
		t.compacts = true
		t.compactAt, err = wire.ReadThreshold(management)
	}
	return err
}

// takeField removes a field from what is sent, unless the upstream is to have it.
func (t *turn) takeField(name string) bool {
	if !t.Upstream.Refuses(t.call.Tenant, t.fields.Get("model").Str(), name) {
		return false
	}
	t.fields = t.fields.Without(name)
	return true
}

// findVisible works out what the model reads of the context. Reading all of a long
// thread on every turn would cost milliseconds, so it goes on from the parent's search.
func (t *turn) findVisible() (err error) {
	var searched window.Searched
	if parent, isChained := wire.ParseID(t.request.Parent); isChained {
		searched = t.searches.Recall(t.call.Tenant, parent)
	}
	t.visible, err = window.VisibleAfter(t.context, &searched)
	t.searches.Keep(t.call.Tenant, t.id, searched)
	return err
}
