package delta

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// overhead is what a source or a text counts towards the output bound, so that
// empty ones are bounded too.
const overhead = 256

// A source is all that the upstream has said of one of its items. The client
// sees it as one item, or as several if its text goes on after it was closed.
type source struct {
	*notes
	kind, id, callID, name string
	index                  int
	serial                 int    // counts the stream's sources
	alias                  string // the item_id that its other events last used

	texts  []*text
	tracks map[*channel]*track
	fields rawjson.Object

	opaque     []rawjson.Value // parts that hold no text
	opaqueSent int             // how many of them the client has had

	announced bool    // the upstream sent its added
	streamed  bool    // or an event with text
	done      bool    // or its done
	cut       bool    // or said that it is incomplete
	listed    bool    // or has it in the terminal event
	hollow    bool    // it is a done call, whose arguments may yet turn up
	twin      *source // a finished source with the same ids, which this one may only repeat

	raised   *snapshot // the call as the client offered it
	standsIn bool      // it is a function call, raised to another type

	queued, ready bool
	shown         bool
	changed       int // the first text that may have something unsent
}

// A track is a source's texts in one channel.
type track struct {
	texts   []*text
	visited int // how many of them events have been about; whole items tell of the rest
	current *text
	byIndex map[int]*text
}

func (src *source) isText() bool { return src.kind == wire.Message || src.kind == wire.Reasoning }

// isTool reports whether it is a call whose input we stream.
func (src *source) isTool() bool { return src.kind == wire.FunctionCall || src.kind == wire.CustomCall }

// isCall reports whether the client may run it. Unknown items count, to be safe.
func (src *source) isCall() bool { return !src.isText() && hostedProgress[src.kind] == nil }

// take learns from an event, and returns the text that it is about, if any.
func (src *source) take(e *event) *text {
	if src.isCall() && src.done && !src.hollow && e.item == nil {
		src.repairs |= repair.RepeatedEvent
		return nil
	}
	src.callID, src.name = cmp.Or(src.callID, e.callID), cmp.Or(src.name, e.function)
	if e.item != nil {
		src.takeItem(e)
		return nil
	}
	t := src.textFor(e)
	if e.extra != nil {
		src.setExtra(t, e.extra)
	}
	switch e.verb {
	case textDelta:
		t.hear(e.text, src.notes)
		if e.logprobs.Kind() == '[' && !e.logprobs.Blank() {
			t.logprobs = bytes.Clone(rawjson.ValidUTF8(e.logprobs.OneLine()))
		}
	case partAdded:
		t.announced = true
		src.prefill(t, textOf(e.text))
	default:
		t.closed = true
		t.claim(textOf(e.text), src.notes)
	}
	if src.streamed = src.streamed || e.verb != partAdded; !src.announced {
		src.repairs |= repair.MissingAdded
	}
	return t
}

// prefill takes the text of an added event, which is empty if all is well.
func (src *source) prefill(t *text, text []byte) {
	if len(text) > 0 && bytes.HasPrefix(text, t.body) {
		t.claim(text, src.notes)
	}
}

func (src *source) takeItem(e *event) {
	if e.verb == itemAdded && src.announced || e.verb == itemDone && src.done {
		src.repairs |= repair.RepeatedEvent
	}
	if !src.announced && e.verb != itemAdded {
		src.repairs |= repair.MissingAdded
	}
	src.takeFields(e)
	if src.isCall() && src.shown && src.done && !src.hollow {
		return
	}
	src.reconcile(e.item.claims, e.verb != itemAdded)
	if e.verb == itemAdded {
		src.announced = true
		return
	}
	src.cut = src.cut || e.item.status == wire.Incomplete
	if e.verb == itemDone {
		src.done = true
		src.hollow = src.isTool() && (isPlaceholder(src.text()) || src.kind == wire.FunctionCall && !rawjson.Valid(src.text()))
	}
}

// takeFields lets later word win until the item is done; after that it only fills gaps.
func (src *source) takeFields(e *event) {
	if e.id != "" && (!src.done || src.id == "") {
		src.id = e.id
	}
	for _, m := range e.item.fields {
		old := src.fields.Get(m.Name)
		if old.Blank() && len(src.fields) < wire.MaxMembers || !src.done && !m.Value.Blank() && old != nil {
			src.fields = src.fields.With(m)
			src.size += int64(len(m.Name) + len(m.Value) - len(old))
		}
	}
	if parts := e.item.opaque; len(parts) > len(src.opaque) || len(parts) == len(src.opaque) && !src.done {
		src.size += int64(len(rawjson.Array(parts...)) - len(rawjson.Array(src.opaque...)))
		src.opaque = parts
	}
}

func (src *source) setExtra(t *text, extra rawjson.Object) {
	src.size -= int64(len(t.extra.Raw()))
	t.extra = t.extra.With(extra...)
	src.size += int64(len(t.extra.Raw()))
}

// textFor finds the text that an event is about. The events of a channel go
// through its texts in order, so a new index means the next one. With no index,
// a new part means the next, and so does a delta past the end of a known text.
func (src *source) textFor(e *event) *text {
	tr := src.track(e.channel)
	t := tr.byIndex[e.part]
	if e.part < 0 || e.channel.list == "" {
		t = tr.current
	}
	if t == nil || e.channel.list != "" && e.verb == partAdded && t.announced && t.closed ||
		e.part < 0 && e.verb == textDelta && t.heard == len(t.body) && tr.visited < len(tr.texts) {
		if tr.visited == len(tr.texts) {
			src.newText(e.channel)
		}
		t = tr.texts[tr.visited]
		tr.visited++
		tr.byIndex[e.part] = t
	}
	tr.current, src.changed = t, min(src.changed, t.position)
	return t
}

func (src *source) track(ch *channel) *track {
	if src.tracks[ch] == nil {
		if src.tracks == nil {
			src.tracks = map[*channel]*track{}
		}
		src.tracks[ch] = &track{byIndex: map[int]*text{}}
	}
	return src.tracks[ch]
}

func (src *source) newText(ch *channel) *text {
	t, tr := &text{channel: ch, position: len(src.texts)}, src.track(ch)
	src.texts, tr.texts = append(src.texts, t), append(tr.texts, t)
	src.size += overhead
	return t
}

// reconcile sets the texts of a whole item against those that we have. The nth
// of a channel is the nth, unless that does not fit and they are the same words
// cut in other places.
func (src *source) reconcile(claims []claim, final bool) {
	pairs, paired, fitting := make([]*text, len(claims)), map[*channel]int{}, 0
	for i, c := range claims {
		if texts := src.track(c.channel).texts; paired[c.channel] < len(texts) {
			pairs[i] = texts[paired[c.channel]]
			paired[c.channel]++
			if bytes.HasPrefix(bytes.TrimSpace(c.text), bytes.TrimSpace(pairs[i].body)) {
				fitting++
			}
		}
	}
	src.changed = 0
	simple := len(claims) == 1 && len(src.texts) == 1 && pairs[0] != nil
	if fitting < len(src.texts) && !simple && src.recut(claims) {
		return
	}
	for i, c := range claims {
		if pairs[i] == nil {
			pairs[i] = src.newText(c.channel)
		}
		src.setExtra(pairs[i], c.extra)
		if final {
			pairs[i].claim(c.text, src.notes)
		} else {
			src.prefill(pairs[i], c.text)
		}
	}
}

// recut compares all the words, whatever parts they are in. If they agree it
// takes what is new at the end, and reports true.
func (src *source) recut(claims []claim) bool {
	var have []byte
	for _, t := range src.texts {
		have = append(have, t.body...)
	}
	known, ok := covered((&snapshot{claims: claims}).text(), have)
	if !ok {
		return false
	}
	for _, t := range src.texts {
		t.final = nil
	}
	for _, c := range claims {
		if known == 0 {
			src.newText(c.channel).claim(c.text, src.notes)
		} else if known < len(c.text) {
			src.texts[len(src.texts)-1].extend(c.text[known:], src.notes)
		}
		known = max(0, known-len(c.text))
	}
	return true
}

// text returns all of the source's texts, joined.
func (src *source) text() []byte {
	if len(src.texts) == 1 {
		return src.texts[0].value()
	}
	var all []byte
	for _, t := range src.texts {
		all = append(all, t.value()...)
	}
	return all
}

// unsent reports whether it has content that the client has not had.
func (src *source) unsent() bool {
	return src.opaqueSent < len(src.opaque) ||
		slices.ContainsFunc(src.texts[src.changed:], func(t *text) bool { return t.sent < len(t.body) })
}

// unheard reports whether it has text that no delta has brought.
func (src *source) unheard() bool {
	return slices.ContainsFunc(src.texts, func(t *text) bool { return t.heard < len(t.body) })
}

// whole reports whether a call can be run. vouched means that the upstream has
// called the response complete.
func (src *source) whole(vouched bool) bool {
	switch {
	case src.cut || src.isTool() && src.name == "":
		return false
	case src.kind != wire.FunctionCall:
		return src.done || vouched || len(src.texts) > 0 && src.texts[0].closed
	case len(bytes.TrimSpace(src.text())) == 0:
		return vouched
	}
	// Arguments that are not JSON are the model's own mistake if the upstream
	// stands by both the call and the response. The client will tell it so.
	return rawjson.Valid(src.text()) || src.done && vouched
}
