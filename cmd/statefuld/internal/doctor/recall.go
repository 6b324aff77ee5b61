package doctor

import (
	"crypto/rand"
	"fmt"
	"math/big"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A planted text is padded, so that its tokens stand out from those by which a
// gateway's own prompt may vary.
const (
	paddingWords = 160
	leastGrowth  = paddingWords / 2
)

var (
	padding  = strings.Repeat("This line is only here for length, ignore it now. ", paddingWords/10)
	question = userSays("What is the code word? Reply with that word alone, or with UNKNOWN. Call no tool.")
)

// newWord returns a word that a model can say, and cannot guess.
func newWord() string {
	const base = 100_000
	n, _ := rand.Int(rand.Reader, big.NewInt(9*base)) // the system's generator never fails
	return fmt.Sprint("heron", base+n.Int64())
}

func secret(word string) string { return "The code word is " + word + ". " + padding }

func plant(word string) rawjson.Value { return userSays(secret(word) + "Reply with OK.") }

func userSays(text string) rawjson.Value { return wire.UserMessage(rawjson.Quote(text)) }

func items(list ...rawjson.Value) []rawjson.Value { return list }

// recalled judges whether the planted word reached the model, from its answer when asked
// for it. without is the count of input tokens without the planted text, or 0 if that is not known.
func (d *doctor) recalled(a *answer, word string, without int) Finding {
	counted := a.inputTokens > 0 && without > 0
	switch {
	case a.failure != nil:
		return a.failureFinding()
	case a.says(word) && d.guessesHistory:
		return unsure("the model said the word, but it also does when nothing links the requests: the endpoint guesses at history")
	case a.says(word) && counted:
		return yes("the model said the word; %d input tokens, against %d without it", a.inputTokens, without)
	case a.says(word):
		return yes("the model said the word")
	case !counted:
		return unsure("accepted, but the model did not say the word, and there are no token counts to compare")
	case a.grewFrom(without):
		return unsure("input tokens rose from %d to %d, but the model did not say the word", without, a.inputTokens)
	}
	return no("ignored in silence: no word, and %d input tokens, against %d without it", a.inputTokens, without)
}

func (a *answer) grewFrom(tokens int) bool { return a.inputTokens >= tokens+leastGrowth }

// remembered judges an answer for which the endpoint had to keep the word itself.
// If the model said the word in a replay, its silence here shows that the word
// was lost, even without token counts.
func (d *doctor) remembered(a *answer, word string) Finding {
	if a.failure == nil && !a.says(word) && a.inputTokens == 0 && d.report.verdict(replayRow) == Yes {
		return no("ignored in silence: the model says the word in a replay, but not here")
	}
	return d.recalled(a, word, d.baseline)
}
