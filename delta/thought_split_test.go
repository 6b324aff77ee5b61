package delta

import (
	"slices"
	"strings"
	"testing"
)

type parts struct{ thought, answer string }

func splitBy(size int, text string, afterReasoning bool) (got parts) {
	var s tagSplitter
	if afterReasoning {
		s.afterReasoning = true
	}
	add := func(thought, answer []byte) { got = parts{got.thought + string(thought), got.answer + string(answer)} }
	for piece := range slices.Chunk([]byte(text), size) {
		add(s.split(piece))
		clear(piece) // callers reuse their buffers
	}
	add(s.flush())
	return got
}

var tagged = map[string]parts{
	"\n<think>a < b</think>\nc":              {"a < b", "\nc"},
	"<THINKING>a</Think>c":                   {"a", "c"},
	"◁think▷日本◁/think▷c":                     {"日本", "c"},
	"[THINK]a[0][/THINK][1]":                 {"a[0]", "[1]"},
	"<think>a</think><think>b</think>c":      {"ab", "c"},
	"<think>a</think>\n</think> c":           {"a", " c"},
	"<think>a</think>b</think>c":             {"a", "b</think>c"},
	"<think>a `</think>` b</think>c":         {"a `</think>` b", "c"},
	"<think>`a`</think>c":                    {"`a`", "c"},
	"<think><thought>a</thought></thought>c": {"<thought>a</thought>", "c"},
	"<think>cut </thi":                       {"cut </thi", ""},
	"</think>\n\nc":                          {"", "\n\nc"},
	"<think>a</think >b":                     {"a", "b"},
	"<think>a< /\nthink\t>b":                 {"a", "b"},
	"<think>a</think         >b":             {"a</think         >b", ""},

	"<|channel|>analysis<|message|>a`<|end|>\n<|start|>assistant<|channel|>final<|message|>b<c<|return|>":                   {"a`", "b<c"},
	"<|start|>assistant<|channel|>commentary<|message|>a<|end|><|channel|>analysis<|message|>b<|channel|>final<|message|>c": {"b", "ac"},
	"<|channel|>analysis<|message|>a<|end|> ends it<|end|><|channel|>commentary to=f<|message|>{}":                          {"a<|end|> ends it", "<|channel|>commentary to=f<|message|>{}"},
	"<|channel|>final<|message|>`<|channel|>analysis<|message|>` a":                                                         {"", "`<|channel|>analysis<|message|>` a"},

	"</think>": {"", ""},
}

var untouched = []string{
	"<|channel|>fin", "<|channel|>news<|message|>a", "Use <|channel|>final<|message|>",
	"<thin", "<thin ice", "Use <think>a</think> tags", "`<think>` opens", "</think> closes it", "End with </think>\nand go on",
	"Write `</think>`", "```\n</think>\n```", `Write "</think>" last`, strings.Repeat(" ", maxLeadingSpace+1) + "<think>a",
}

func TestSplitInPiecesOfAnySize(t *testing.T) {
	check := func(text string, want parts) {
		for size := 1; size <= len(text); size++ {
			if got := splitBy(size, text, false); got != want {
				t.Errorf("%q in pieces of %d: got %q, want %q", text, size, got, want)
				return
			}
		}
	}
	for text, want := range tagged {
		check(text, want)
	}
	for _, text := range untouched {
		check(text, parts{answer: text})
	}
	for _, s := range spellings {
		check(s.open+"a"+s.close+"b", parts{"a", "b"})
	}
}

func TestClosingTagAlone(t *testing.T) {
	for text, want := range map[string]parts{"a b\n</think>\n\nc": {"a b\n", "\n\nc"}, "a</think>b</think>c": {"a", "b</think>c"}} {
		if got := splitBy(len(text), text, false); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
	if got := splitBy(1, "\n</think> c", true); got != (parts{"", " c"}) {
		t.Errorf("after reasoning: got %q", got)
	}
}

func TestTextIsNotHeldBack(t *testing.T) {
	if _, answer := new(tagSplitter).split([]byte("a <")); string(answer) != "a <" {
		t.Errorf("answer %q", answer)
	}
	if thought, _ := new(tagSplitter).split([]byte("<think>a <b </")); string(thought) != "a <b " {
		t.Errorf("thought %q", thought)
	}
}

func TestMirror(t *testing.T) {
	// Each piece starts with F if it comes in a field, and with T if between tags.
	for pieces, want := range map[string]string{
		"Fone |Tone |Ftwo|Ttwo":    "one two",
		"Tone two|Fone|F two":      "one two",
		"Fone two|T\none|T two\n":  "one two",
		"Fone|Tone |Ttwo|F two":    "one two",
		"Fone |Tone two|Ftwo more": "one two more",
		"Fone two. |Tone |Tthree":  "one two. one three",
		"Fa|Tb|Fb|Ta":              "abba",
		"Fha|Fha":                  "haha",
	} {
		var m mirror
		var got []byte
		for piece := range strings.SplitSeq(pieces, "|") {
			pass := map[byte]func([]byte) []byte{'F': m.fromField, 'T': m.fromTags}[piece[0]]
			got = append(got, pass([]byte(piece[1:]))...)
		}
		if string(got) != want {
			t.Errorf("%q: got %q", pieces, got)
		}
	}
}

// FuzzSplitter checks that the result does not depend on how the text is cut.
func FuzzSplitter(f *testing.F) {
	for text := range tagged {
		f.Add(text, uint8(2), false)
	}
	f.Fuzz(func(t *testing.T, text string, size uint8, afterReasoning bool) {
		want := splitBy(1, text, afterReasoning)
		for end := range len(want.answer) {
			if _, _, found := cutUnopened([]byte(want.answer[:end+1])); found {
				return // A thought with no opening tag is recognized only within one piece, which may end anywhere.
			}
		}
		for _, size := range []int{int(size) + 1, len(text) + 1} {
			if got := splitBy(size, text, afterReasoning); got != want {
				t.Fatalf("in pieces of %d: %q, byte by byte: %q", size, got, want)
			}
		}
	})
}
