package delta

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/repair"
)

const (
	whitespace = " \t\r\n"
	// maxLeadingSpace bounds the whitespace that is held while a tag may still follow.
	maxLeadingSpace = 256
)

type tagPlace int

const (
	beforeAnswer tagPlace = iota // only here does a tag open a thought
	inThought
	inAnalysis // Harmony's channel for thoughts
	inChannel  // one of its channels for the answer
	inAnswer
)

// A tagSplitter splits the text of one message as it streams. Only tags that come
// before the answer count, so an answer that mentions a tag is left alone. It
// holds back nothing but leading whitespace and what may be a tag.
//
// The zero value is ready.
type tagSplitter struct {
	place          tagPlace
	held           []byte
	afterReasoning bool // so a closing tag at the start is a leftover, and is dropped whatever follows it

	openedBy *spelling
	quoted   *spelling // another spelling that the thought has opened, and so may close
	lastByte byte      // of the thought so far
	quoting  quoting   // of the answer in a Harmony channel

	repairs repair.Set // the faults that it has met, beyond plain think tags
}

// split returns the reasoning and the answer in the next piece of the text.
// The results may be slices of content.
//
// A thought that has only a closing tag cannot be told from an answer until
// that tag arrives. It is recognized if the tag is in the same piece as the
// thought's start, as it is when the whole text comes at once.
func (s *tagSplitter) split(content []byte) (thought, answer []byte) {
	if s.place == inAnswer {
		return nil, content
	}
	if len(s.held) > 0 {
		content = append(s.held, content...)
	}
	return s.read(content, false)
}

// flush returns what was held back. Call it when the text ends or is interrupted.
func (s *tagSplitter) flush() (thought, answer []byte) { return s.read(s.held, true) }

func (s *tagSplitter) read(text []byte, atEnd bool) (thought, answer []byte) {
	s.held = nil
	for len(text) > 0 && s.place != inAnswer {
		var more []byte
		into := &thought
		switch s.place {
		case inThought:
			more, text = s.readThought(text, atEnd)
		case inChannel:
			into = &answer
			fallthrough
		case inAnalysis:
			more, text = s.readChannel(text, atEnd)
		default:
			more, text = s.readStart(text, atEnd)
		}
		*into = joined(*into, more)
	}
	return thought, joined(answer, text)
}

// joined copies nothing if there is only a second text, and never writes to that text's memory.
func joined(first, second []byte) []byte {
	if len(first) == 0 {
		return second[:len(second):len(second)]
	}
	return append(first, second...)
}

// readStart decides whether a thought or the answer comes next.
func (s *tagSplitter) readStart(text []byte, atEnd bool) (thought, rest []byte) {
	start := bytes.TrimLeft(text, whitespace)
	if len(text)-len(start) > maxLeadingSpace {
		s.place = inAnswer
		return nil, text
	}
	switch b := readBoundary(start, atEnd); b.reading {
	case unfinished:
		return nil, s.cross(b, text)
	case fits:
		return nil, s.cross(b, start)
	case misfit:
	}
	t := readTag(start)
	rest = start[t.length:]
	// With no reasoning before it, a closing tag may be the first word of a sentence.
	mayBeWord := t.closes && !s.afterReasoning
	switch {
	case !atEnd && (t.partial || mayBeWord && len(rest) == 0):
		s.held = bytes.Clone(text)
		return nil, nil
	case t.partial:
		return s.startAnswer(text)
	case t.opens:
		s.place, s.openedBy, s.quoted, s.lastByte = inThought, t.spelling, nil, 0
		return nil, rest
	case t.closes && (!mayBeWord || !startsWithAny(rest, " ")):
		s.afterReasoning = true
		return nil, rest
	}
	if s.openedBy == nil {
		if thought, rest, found := cutUnopened(text); found {
			s.openedBy, s.afterReasoning = &spellings[0], true
			return thought, rest
		}
	}
	return s.startAnswer(text)
}

// startAnswer makes text the start of the answer.
func (s *tagSplitter) startAnswer(text []byte) (thought, rest []byte) {
	s.place = inAnswer
	return nil, text
}

// readThought reads up to the closing tag. Models mix up their spellings, so
// any closing tag will do, unless the thought is only quoting it.
func (s *tagSplitter) readThought(text []byte, atEnd bool) (thought, rest []byte) {
	for at, b := range text {
		if startsTag[b] {
			t := readTag(text[at:])
			rest = text[at+t.length:]
			mayBeCode := t.closes && s.lastByte == '`'
			switch {
			case !atEnd && (t.partial || mayBeCode && len(rest) == 0):
				s.held = bytes.Clone(text[at:])
				return text[:at], nil
			case t.opens && t.spelling != s.openedBy:
				s.quoted = t.spelling
			case !t.closes, mayBeCode && startsWithAny(rest, "`"):
			case t.spelling == s.quoted:
				s.quoted = nil
			default:
				s.place, s.afterReasoning = beforeAnswer, true
				if t.length > len(t.spelling.close) {
					s.repairs |= repair.SpacedThinkTag
				}
				return text[:at], rest
			}
		}
		s.lastByte = b
	}
	return text, nil
}
