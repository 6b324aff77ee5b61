package chat

import "bytes"

const (
	openTag, closeTag = "<think>", "</think>"
	maxLeadingSpace   = 256
)

// thinkTags splits a leading <think>…</think> from the content. It holds back
// only what may be the start of a tag.
type thinkTags struct {
	inside, past bool
	held         []byte
}

// split returns the reasoning and the answer in the next stretch of content.
func (t *thinkTags) split(content []byte) (thought, answer []byte) {
	if t.past {
		return nil, content
	}
	content, t.held = append(t.held, content...), nil
	if !t.inside {
		start := bytes.TrimLeft(content, " \t\r\n")
		switch rest, opened := bytes.CutPrefix(start, []byte(openTag)); {
		case opened:
			content, t.inside = rest, true
		case bytes.HasPrefix([]byte(openTag), start) && len(content) < maxLeadingSpace:
			t.held = content
			return nil, nil
		default:
			t.past = true
			return nil, content
		}
	}
	if thought, answer, closed := bytes.Cut(content, []byte(closeTag)); closed {
		t.past = true
		return thought, answer
	}
	if at := bytes.LastIndexByte(content, '<'); at >= 0 && bytes.HasPrefix([]byte(closeTag), content[at:]) {
		content, t.held = content[:at], bytes.Clone(content[at:])
	}
	return content, nil
}

// flush returns what was held back, when no more content will follow it.
func (t *thinkTags) flush() (thought, answer []byte) {
	held := t.held
	if t.held = nil; t.inside {
		return held, nil
	}
	return nil, held
}
