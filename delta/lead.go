package delta

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// sendLead sends the leading item, if there is one and it is still to be sent.
func (s *Stream) sendLead() {
	if s.lead == nil || s.HasOutput() {
		return
	}
	fields := rawjson.Value(s.lead).Object()
	it := &item{src: &source{kind: fields.Get("type").Str(), fields: fields, done: true}, status: wire.Completed}
	it.renameReference = s.renameReference
	it.id = s.opts.ItemID(it.src.kind, 0)
	for _, name := range []string{"response.output_item.added", "response.output_item.done"} {
		s.emit(name, rawjson.Field("output_index", rawjson.Int(0)), rawjson.Field("item", it.render(false)))
	}
	s.finished = append(s.finished, it)
}
