package delta

import "bytes"

// A track follows the events for an item's texts in one channel.
type track struct {
	visited int // how many of the texts events have been about; the rest are known from whole items
	current *text
	byIndex map[int]*text // by the upstream's part index
}

func (up *upstreamItem) track(ch *channel) *track {
	if up.tracks[ch] == nil {
		if up.tracks == nil {
			up.tracks = map[*channel]*track{}
		}
		up.tracks[ch] = &track{byIndex: map[int]*text{}}
	}
	return up.tracks[ch]
}

// textAt returns the text that an event is about. The events of a channel go
// through its texts in order, so what is not about a visited text is about the next.
func (up *upstreamItem) textAt(e *event) *text {
	tr := up.track(e.channel)
	t := tr.visitedText(e)
	if t == nil {
		if tr.visited == len(up.byChannel[e.channel]) {
			up.newText(e.channel)
		}
		t = up.byChannel[e.channel][tr.visited]
		tr.visited++
	}
	if e.part >= 0 && e.channel.list != "" {
		tr.byIndex[e.part], t.indexed = t, true
	}
	tr.current, up.firstUnsent = t, min(up.firstUnsent, t.position)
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
	return t.received == len(t.body) && tr.visited < len(t.output.byChannel[t.channel])
}

// reconcile pairs the texts of a whole item with those that we have, and hands
// each pair to take. The nth text of a channel goes with the nth, unless they do
// not fit and the item has the same words divided in other places.
func (up *upstreamItem) reconcile(claims []claim, take func(*text, []byte)) {
	pairs, paired, fitting := make([]*text, len(claims)), map[*channel]int{}, 0
	for i, c := range claims {
		if texts := up.byChannel[c.channel]; paired[c.channel] < len(texts) {
			pairs[i] = texts[paired[c.channel]]
			paired[c.channel]++
			if bytes.HasPrefix(bytes.TrimSpace(c.text), bytes.TrimSpace(pairs[i].body)) {
				fitting++
			}
		}
	}
	up.firstUnsent = 0
	onePair := len(claims) == 1 && len(up.texts) == 1 && pairs[0] != nil
	if fitting < len(up.texts) && !onePair && up.takeRedivided(claims) {
		return
	}
	for i, c := range claims {
		if pairs[i] == nil {
			pairs[i] = up.newText(c.channel)
		}
		up.setExtra(pairs[i], c.extra)
		take(pairs[i], c.text)
	}
}

// takeRedivided compares all the words, whatever parts they are in. If they agree,
// it takes what is new at the end and reports true.
func (up *upstreamItem) takeRedivided(claims []claim) bool {
	var have []byte
	for _, t := range up.texts {
		have = append(have, t.body...)
	}
	known, ok := covered((&snapshot{claims: claims}).text(), have)
	if !ok {
		return false
	}
	for _, t := range up.texts {
		t.final = nil
	}
	for _, c := range claims {
		if known == 0 {
			up.claim(up.newText(c.channel), c.text)
		} else {
			up.extend(up.texts[len(up.texts)-1], c.text[min(known, len(c.text)):])
		}
		known = max(0, known-len(c.text))
	}
	return true
}

// covered returns how many bytes at the start of said are already in have, and
// whether their words agree that far. White space is not compared, because parts
// are often joined with other white space than they had.
func covered(said, have []byte) (int, bool) {
	left := len(squeeze(have))
	if left == 0 || !related(squeeze(said), squeeze(have)) {
		return 0, false
	}
	if bytes.HasPrefix(said, have) {
		return len(have), true
	}
	if left >= len(squeeze(said)) {
		return len(said), true
	}
	rest := said
	for word := range bytes.FieldsSeq(said) {
		taken := min(left, len(word))
		rest, left = trimStart(rest)[taken:], left-taken
		if left == 0 {
			break
		}
	}
	return len(said) - len(rest), true
}
