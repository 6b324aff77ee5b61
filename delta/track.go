package delta

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// A track is a source's texts in one channel.
type track struct {
	texts   []*text
	visited int // how many of them events have been about; the rest are known from whole items
	current *text
	byIndex map[int]*text // by the upstream's part index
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
	t, tr := &text{source: src, channel: ch, position: len(src.texts)}, src.track(ch)
	src.texts, tr.texts = append(src.texts, t), append(tr.texts, t)
	src.size += overhead
	return t
}

// textAt returns the text that an event is about. The events of a channel go
// through its texts in order, so what is not about a visited text is about the next.
func (src *source) textAt(e *event) *text {
	tr := src.track(e.channel)
	t := tr.visitedText(e)
	if t == nil {
		if tr.visited == len(tr.texts) {
			src.newText(e.channel)
		}
		t = tr.texts[tr.visited]
		tr.visited++
	}
	if e.part >= 0 && e.channel.list != "" {
		tr.byIndex[e.part], t.indexed = t, true
	}
	tr.current, src.firstUnsent = t, min(src.firstUnsent, t.position)
	return t
}

// visitedText returns the text that an event goes on with, or nil if it starts another.
func (tr *track) visitedText(e *event) *text {
	t := tr.current
	if t == nil || e.channel.list == "" { // A call has only one text.
		return t
	}
	// Some servers put the part's index on only some of its events, so a new
	// index may also be that of a text which has had none.
	if e.part >= 0 && (tr.byIndex[e.part] != nil || t.indexed) {
		t = tr.byIndex[e.part]
	}
	if t == nil || tr.hasMovedPast(t, e) {
		return nil
	}
	return t
}

// hasMovedPast reports whether an event starts the text after t, although no index says so.
func (tr *track) hasMovedPast(t *text, e *event) bool {
	if e.verb == partAdded {
		return t.announced && t.closed // The next part has the same index, or none.
	}
	if e.verb != textDelta || e.part >= 0 {
		return false
	}
	if t.closed && t.indexed {
		return true // Only the done events have indexes, and this part has had its own.
	}
	// The deltas have covered this text, and a whole item has told of another.
	return t.received == len(t.body) && tr.visited < len(tr.texts)
}

func (src *source) setExtra(t *text, extra rawjson.Object) {
	src.size -= int64(len(t.extra.Raw()))
	t.extra = t.extra.With(extra...)
	src.size += int64(len(t.extra.Raw()))
}

// reconcile pairs the texts of a whole item with those that we have, and hands
// each pair to take. The nth text of a channel goes with the nth, unless they do
// not fit and the item has the same words divided in other places.
func (src *source) reconcile(claims []claim, take func(*text, []byte)) {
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
	src.firstUnsent = 0
	onePair := len(claims) == 1 && len(src.texts) == 1 && pairs[0] != nil
	if fitting < len(src.texts) && !onePair && src.takeRedivided(claims) {
		return
	}
	for i, c := range claims {
		if pairs[i] == nil {
			pairs[i] = src.newText(c.channel)
		}
		src.setExtra(pairs[i], c.extra)
		take(pairs[i], c.text)
	}
}

// takeRedivided compares all the words, whatever parts they are in. If they agree,
// it takes what is new at the end and reports true.
func (src *source) takeRedivided(claims []claim) bool {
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
			src.claim(src.newText(c.channel), c.text)
		} else {
			src.extend(src.texts[len(src.texts)-1], c.text[min(known, len(c.text)):])
		}
		known = max(0, known-len(c.text))
	}
	return true
}
