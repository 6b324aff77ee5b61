package window

import (
	"slices"
	"sync"
	"unicode"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	maxFloors = 1 << 14
	// templateSlack is the tokens by which the marks that end a prompt may differ from one turn to the next.
	templateSlack = 32
)

// Floors gives the fewest tokens that a request can have. Unlike an estimate, that is never too high.
//
// A word takes a token at least. What the upstream counted beyond the words of one request, such as its
// tools, is also in each request that continues it. The zero value is ready, and it is safe for concurrent use.
type Floors struct {
	once    sync.Once
	surplus *lru.Cache[floorKey, int]
}

// A floorKey names the start of a request. Chat templates keep reasoning only after the last user message,
// and some offer tools only when such a message is last. So a count holds only for requests that end alike.
type floorKey struct {
	digest   uint64
	lastUser int // the position of the last user message, or -1 if the request ends with it
}

// A Floor is the fewest tokens that one request can have.
type Floor struct {
	Tokens int

	floors *Floors
	key    floorKey
	words  int
}

// Of returns a request's floor. form stands for all else that its count depends on, such as the model.
func (f *Floors) Of(form string, fields rawjson.Object, items []wire.Item) Floor {
	f.once.Do(func() { f.surplus, _ = lru.New[floorKey, int](maxFloors) }) // It fails only for a size below 1.
	for _, name := range []string{"instructions", "tools", "tool_choice", "reasoning", "text"} {
		form += "\x00" + string(fields.Get(name))
	}
	lastUser := Read(items).LatestUser
	if lastUser == len(items)-1 {
		lastUser = -1
	}
	prefixes := prefixKeys("", form, items)
	words := wordsIn(fields.Get("instructions")) + wordsOf(items)
	floor := Floor{Tokens: words, floors: f, key: floorKey{prefixes[len(items)].digest, lastUser}, words: words}
	for _, prefix := range slices.Backward(prefixes) {
		if surplus, found := f.surplus.Get(floorKey{prefix.digest, lastUser}); found {
			floor.Tokens += surplus
			break
		}
	}
	return floor
}

// Raise records that the request has at least so many tokens, for the requests that continue it.
func (f Floor) Raise(tokens int) { f.floors.surplus.Add(f.key, max(tokens, f.Tokens)-f.words) }

// ShowsCut reports whether a model that read so many tokens was given only a part of the request. A request
// that is far below the window cannot have been cut to fit, so there a low count is the template's doing.
func (f Floor) ShowsCut(read, window int) bool {
	return read == window || read > 0 && read+templateSlack < f.Tokens && f.Tokens > window/2
}

// wordsOf counts the words that every chat template passes on. Some leave out reasoning, calls, and the text before a call.
func wordsOf(items []wire.Item) (words int) {
	beforeCall := false
	for _, item := range slices.Backward(items) {
		switch h := wire.HeaderOf(item.JSON); {
		case roleOf(h) != Model:
			beforeCall = false
			switch h.Type {
			case wire.Message:
				words += wordsIn(item.JSON.Get("content"))
			case wire.FunctionCallOutput, wire.CustomCallOutput:
				words += wordsIn(item.JSON.Get("output"))
			}
		case h.Type == wire.Message && !beforeCall:
			words += wordsIn(item.JSON.Get("content"))
		case h.Type != wire.Reasoning:
			beforeCall = true
		}
	}
	return words
}

// wordsIn counts the words of a string, or of a list of parts. One token may span an apostrophe or an underscore.
func wordsIn(content rawjson.Value) (words int) {
	if content.Kind() == '[' {
		for part := range content.Elements() {
			if text := part.Get("text"); text.Kind() == '"' {
				words += wordsIn(text)
			}
		}
		return words
	}
	inWord := false
	for _, r := range string(content.Text()) {
		switch {
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			if !inWord {
				words++
			}
			inWord = true
		case r != '\'' && r != '’' && r != '_' && !unicode.IsMark(r):
			inWord = false
		}
	}
	return words
}
