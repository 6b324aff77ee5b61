package delta

import (
	"crypto/sha256"
	"fmt"
	"strconv"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// begin clears the events of the last call, and starts the stream if need be.
func (s *Stream) begin() {
	s.buf, s.out = s.buf[:0], s.out[:0]
	if s.sequence > 0 {
		return
	}
	first := wire.InProgress
	if s.opts.Queued {
		first = wire.Queued
	}
	s.emitResponse("response.created", wire.Outcome{Status: first}, nil)
	s.emitResponse("response.in_progress", wire.Outcome{Status: wire.InProgress}, nil)
}

// startEvent opens an event at the end of the buffer, and returns where.
func (s *Stream) startEvent(name string) int {
	start := len(s.buf)
	s.buf = append(append(append(s.buf, `{"type":"`...), name...), `","sequence_number":`...)
	s.buf = strconv.AppendInt(s.buf, int64(s.sequence), 10)
	s.sequence++
	return start
}

func (s *Stream) endEvent(start int) {
	s.buf = append(s.buf, '}')
	s.out = append(s.out, s.buf[start:len(s.buf):len(s.buf)])
}

func (s *Stream) emit(name string, members ...rawjson.Member) { s.emitAt(name, nil, members...) }

func (s *Stream) emitAt(name string, at []byte, members ...rawjson.Member) {
	start := s.startEvent(name)
	s.buf = rawjson.Object(members).AppendMembers(append(s.buf, at...))
	s.endEvent(start)
}

func (s *Stream) emitResponse(name string, outcome wire.Outcome, output [][]byte) {
	start := s.startEvent(name)
	response := rawjson.Value(s.opts.Response)
	if len(s.served) > 0 {
		response = response.Object().With(s.served...).Raw()
	}
	s.buf = rawjson.AppendMerged(append(s.buf, `,"response":`...), response, rawjson.Marshal(outcome), wire.Output(output...))
	s.endEvent(start)
}

func (s *Stream) openItem(src *source) {
	s.sendLead()
	it := &item{src: src, index: len(s.finished), isContinuation: src.shown, inList: map[string][]*part{}}
	it.id = s.opts.ItemID(src.kind, it.index)
	if src.isTool() || src.raisedToOtherType {
		it.callID = s.uniqueCallID(src.callID, it.id)
	}
	it.copies, it.origin = s.copiesFor(src), s.origin
	it.renameReference = s.renameReference
	s.noteApproval(it)
	s.open, src.shown = it, true
	s.size += overhead
	s.emit("response.output_item.added", rawjson.Field("output_index", rawjson.Int(it.index)), rawjson.Field("item", it.render(true)))
}

// uniqueCallID returns the upstream's call id, since some upstreams need it back.
// If that is missing or already used, it derives another.
func (s *Stream) uniqueCallID(id, itemID string) string {
	id = string(rawjson.ValidUTF8([]byte(id)))
	for id == "" || s.callIDs[id] {
		s.repairs |= repair.CallID
		id = fmt.Sprintf("call_%.12x", sha256.Sum256([]byte(id+itemID)))
	}
	s.callIDs[id] = true
	return id
}

// place returns the members that put an event in the open item.
func (it *item) place() rawjson.Object {
	return rawjson.Object{rawjson.Text("item_id", it.id), rawjson.Field("output_index", rawjson.Int(it.index))}
}

// closeItem sends the rest of the open item, and its done events.
func (s *Stream) closeItem(status string) {
	it, src := s.open, s.open.src
	if src.kind == wire.FunctionCall && isBlank(src.text()) {
		t := src.textAt(&event{channel: arguments, part: -1})
		t.body = append(t.body, "{}"...)
		t.received = len(t.body)
	}
	for _, t := range src.texts[src.firstUnsent:] {
		if t.final == nil || t.part == nil { // An open part ends with its final text instead.
			s.emitText(t, len(t.body))
		}
	}
	for _, p := range it.parts {
		s.closePart(p)
	}
	s.copyToEmptySummary()
	if src.kind == wire.ShellCall {
		s.emitCommands()
	}
	if !src.done && !s.Done() {
		s.repairs |= repair.OverlappingItems
	}
	it.status = status
	if src.cut {
		it.status = wire.Incomplete
	}
	it.opaqueFrom, it.opaqueTo = src.opaqueSent, max(src.opaqueSent, len(src.finalOpaque()))
	src.opaqueSent = it.opaqueTo
	src.firstUnsent, src.awaitingArguments = len(src.texts), false
	s.emit("response.output_item.done", rawjson.Field("output_index", rawjson.Int(it.index)), rawjson.Field("item", it.render(false)))
	s.open, s.finished = nil, append(s.finished, it)
}

// relay passes on a hosted tool's progress, if it is about the open item, or an annotation.
func (s *Stream) relay(e *event) {
	if e.kind == wire.Message {
		s.takeAnnotation(e)
		return
	}
	if s.open == nil || s.open.src.kind != e.kind {
		return
	}
	it := s.open
	if s.sources.examine(it.src, e).conflicts() > 0 {
		return
	}
	var fields rawjson.Object
	for _, name := range []string{"partial_image_index", "partial_image_b64"} {
		fields = append(fields, rawjson.Field(name, rawjson.ValidUTF8(e.raw.Get(name).OneLine())))
	}
	s.emitAt(e.name, it.place().AppendMembers(nil), fields...)
}
