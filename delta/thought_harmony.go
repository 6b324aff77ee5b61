package delta

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/repair"
)

// gpt-oss writes in the Harmony format: a series of messages, each with a header that names its
// channel. A server with no parser for that leaves it all in the text of one message.

const harmonyEnd = "<|end|>"

// harmonyHeader reads <|start|>assistant<|channel|>commentary to=functions.f <|constrain|>json<|message|>.
// Only the channel and the last token must be there, and the recipient may also come before the channel.
func (c *cursor) harmonyHeader() (channel, recipient string) {
	if c.take("<|start|>") {
		if c.want("assistant"); c.take("to=") {
			recipient = c.name()
		}
	}
	c.want("<|channel|>")
	channel = c.name()
	if c.take("to=") {
		recipient = c.name()
	}
	if c.take("<|channel|>") { // The model may name its channel again after the recipient.
		c.name()
	}
	if c.take("<|constrain|>") {
		c.name()
	} else if !c.take("json") {
		c.take("code")
	}
	c.want("<|message|>")
	return channel, recipient
}

// A boundary is the markup between two Harmony messages, or after the last one.
type boundary struct {
	reading reading
	length  int
	next    tagPlace
}

func readBoundary(text []byte, atEnd bool) boundary {
	c := newCursor(text, atEnd)
	hasEnded := c.take(harmonyEnd) || c.take("<|return|>")
	if c.skipSpace(); hasEnded && atEnd && c.at == len(text) {
		return boundary{c.reading, c.at, inAnswer}
	}
	header := c.at
	channel, recipient := c.harmonyHeader()
	switch {
	case c.reading == unfinished && atEnd:
		return boundary{reading: misfit}
	case recipient != "": // It is a call, and its header stays for those who read calls.
		return boundary{c.reading, header, inAnswer}
	case channel == "analysis":
		return boundary{c.reading, c.at, inAnalysis}
	}
	c.require(channel == "final" || channel == "commentary")
	return boundary{c.reading, c.at, inChannel}
}

// cross acts on a boundary that is whole or may become so, and returns the text after it.
func (s *tagSplitter) cross(b boundary, text []byte) (rest []byte) {
	if b.reading == unfinished {
		s.held = bytes.Clone(text)
		return nil
	}
	if b.length > 0 {
		s.repairs |= repair.HarmonyChannels
	}
	s.place, s.quoting = b.next, quoting{}
	return text[b.length:]
}

// readChannel reads up to the end of a Harmony message. An answer may quote a boundary. A
// thought is not asked whether it does, since one stray backtick would then swallow the answer.
func (s *tagSplitter) readChannel(text []byte, atEnd bool) (content, rest []byte) {
	for at, char := range text {
		if char == '<' && !s.quoting.isQuoted() {
			if b := readBoundary(text[at:], atEnd); b.reading != misfit {
				return text[:at], s.cross(b, text[at:])
			}
		}
		if s.place == inChannel {
			s.quoting.readByte(char)
		}
	}
	return text, nil
}
