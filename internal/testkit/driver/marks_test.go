package driver

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A mark is a word that is put in each text, and is unique in its run. It survives every API's
// spelling, so the marks in a provider's request tell what the model read.
type mark struct {
	kind kind
	n    int // A call shares it with its output, and a message with its image.
}

type kind byte

const (
	systemText kind = 's'
	userText   kind = 'u'
	image      kind = 'i'
	reasoning  kind = 'r'
	answerText kind = 'a'
	toolCall   kind = 'c'
	toolOutput kind = 'o'
	summary    kind = 'z'
)

func (m mark) String() string { return string(m.kind) + strconv.Itoa(m.n) }

// word is the mark as it stands in a text. It is also valid in base64.
func (m mark) word() string { return "MARK" + m.String() + "X" }

func (m mark) as(k kind) mark { return mark{k, m.n} }

var markPattern = regexp.MustCompile(`MARK([a-z])(\d+)X`)

func marksIn(text []byte) (marks []mark) {
	for _, found := range markPattern.FindAllSubmatch(text, -1) {
		n, _ := strconv.Atoi(string(found[2])) // The pattern allows only digits.
		marks = append(marks, mark{kind(found[1][0]), n})
	}
	return marks
}

func only(marks []mark, kinds ...kind) []mark {
	return slices.DeleteFunc(slices.Clone(marks), func(m mark) bool { return !slices.Contains(kinds, m.kind) })
}

// dialogue returns the marks whose order matters, and which only a cut or a summary may take away.
func dialogue(marks []mark) []mark { return only(marks, userText, answerText, toolCall, toolOutput) }

// texts writes marked texts, and remembers their sizes. It is safe for concurrent use.
type texts struct {
	mu    sync.Mutex
	last  int
	sizes map[mark]int
}

func (t *texts) newMark(k kind) mark {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last++
	return mark{k, t.last}
}

// write returns a text of about so many bytes.
func (t *texts) write(m mark, size int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	const filler = " and so on"
	t.sizes[m] = size
	return m.word() + strings.Repeat(filler, size/len(filler))
}

// sizeOf returns about how many bytes some texts take in a request, with the JSON around them.
func (t *texts) sizeOf(marks ...mark) (size int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	const wrapping = 150
	for _, m := range marks {
		size += t.sizes[m] + wrapping
	}
	return size
}
