package delta

import "bytes"

// A spelling is the pair of tags that one family of models puts around its reasoning.
type spelling struct{ open, close string }

// spellings are matched in any letter case. No tag may be the start of another.
var spellings = []spelling{
	{"<think>", "</think>"}, // DeepSeek, Qwen, GLM and most others
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<thoughts>", "</thoughts>"},
	{"<reasoning>", "</reasoning>"},
	{"<seed:think>", "</seed:think>"}, // ByteDance Seed
	{"<mm:think>", "</mm:think>"},     // MiniMax
	{"◁think▷", "◁/think▷"},           // Kimi
	{"[THINK]", "[/THINK]"},           // Mistral
	{"<|begin_of_thought|>", "<|end_of_thought|>"},
	{"<|START_THINKING|>", "<|END_THINKING|>"}, // Cohere
}

// startsTag marks the first byte of every tag, so that plain text is skipped quickly.
var startsTag = func() (first [256]bool) {
	for _, s := range spellings {
		first[s.open[0]], first[s.close[0]] = true, true
	}
	return first
}()

// A tag is what was found at the start of a text. Its zero value means no tag.
type tag struct {
	spelling *spelling
	length   int
	opens    bool
	closes   bool
	partial  bool // the text ends before it is known whether this is a tag
}

func readTag(text []byte) tag {
	if len(text) == 0 {
		return tag{partial: true}
	}
	var found tag
	if !startsTag[text[0]] {
		return found
	}
	for i := range spellings {
		s := &spellings[i]
		opening, length := matchTag(text, s.open, 0)
		if opening == fits {
			return tag{spelling: s, length: length, opens: true}
		}
		closing, length := matchTag(text, s.close, maxSpaceInTag)
		if closing == fits {
			return tag{spelling: s, length: length, closes: true}
		}
		found.partial = found.partial || opening == unfinished || closing == unfinished
	}
	return found
}

// maxSpaceInTag is the white space that a closing tag may have in it. To miss
// such a tag would make a thought of the whole answer.
const maxSpaceInTag = 8

// matchTag compares the start of a text with a tag, in any letter case and with so many bytes of white space to spare.
func matchTag(text []byte, written string, spare int) (_ reading, length int) {
	matched := 0
	for at, b := range text {
		switch {
		case lower(b) == lower(written[matched]):
			if matched++; matched == len(written) {
				return fits, at + 1
			}
		case !isSpace(b) || at-matched == spare:
			return misfit, 0
		}
	}
	return unfinished, 0
}

func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b - 'A' + 'a'
	}
	return b
}

// cutUnopened splits a text at a closing tag that has no opening one, which is
// what a model writes when its prompt template has opened the tag for it.
// Mistaking an answer for a thought would hide it, so any doubt means no split.
func cutUnopened(text []byte) (thought, rest []byte, found bool) {
	for at := range text {
		t := readTag(text[at:])
		if t.opens {
			break
		}
		if t.closes {
			thought, rest = text[:at], text[at+t.length:]
			return thought, rest, !isMention(thought, rest)
		}
	}
	return nil, nil, false
}

// isMention reports whether a tag between these texts stands in code, in quotes
// or as a word of a sentence.
func isMention(before, after []byte) bool {
	inCode := bytes.Count(before, []byte("`"))%2 == 1 || bytes.Count(before, []byte("~~~"))%2 == 1
	startsLine := bytes.HasSuffix(before, []byte("\n"))
	endsLine := startsWithAny(after, "\r\n")
	followsGap := len(before) > 0 && startsWithAny(before[len(before)-1:], " \t(")
	precedesGap := len(after) == 0 && !startsLine || startsWithAny(after, " \t\"'.,;:)*")
	return inCode || followsGap || precedesGap && !endsLine
}

func startsWithAny(text []byte, set string) bool {
	return len(text) > 0 && bytes.ContainsAny(text[:1], set)
}
