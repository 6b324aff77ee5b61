package messages

// MayPause is true between blocks, where the message stays open for more text, and
// in thinking, of which the API sends only a summary.
func (t *translator) MayPause() bool {
	b := t.blocks[t.latestIndex]
	return b != nil && (b.stopped || b.kind != answerText)
}
