package delta

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// LeadWith makes an item of the caller's, such as a compaction, the first of the
// output. It is a JSON object on one line, with a type and no id. It is no answer: it is
// sent only when the upstream's first item is, or when the response ends without
// a failure, and it outlasts [Stream.Restart]. Call it before there is any output.
func (s *Stream) LeadWith(item []byte) { s.lead = item }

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

// SetUsage replaces the upstream's usage in a response that has ended, or is about to
// fail, with a JSON object of the same form. It is for a response that took several calls.
func (s *Stream) SetUsage(usage []byte) { s.outcome.Usage, _ = wire.ReadUsage(usage) }
