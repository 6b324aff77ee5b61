package adapt

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/failure"
)

// This file lowers a limit on the answer that the client did not set.

const (
	limitWords = `max(imum)?.?(new|output|completion)?.?tokens|(output|completion|generation|response|answer|reply).(token|length|limit|size|budget)|` +
		`(in|for) the (completion|output|response|answer|reply)|tokens to generate|num_predict`
	excessWords = `exceed\w*|too.(large|big|high|long|many)|(greater|larger|more|less|higher|smaller) than|at most|up to|above|over|beyond|between|range|` +
		`maximum|limit(ed)?|capped|or (fewer|less|below)|fit|reduce|lower|范围|超过`

	// usefulAnswer is the fewest tokens that are worth a call. With less room, a shorter context is better.
	usefulAnswer = 2048
)

var (
	namesLimit, namesExcess = anyOf(limitWords), regexp.MustCompile(anyOf(excessWords).String() + `|[<>≤]`)
	namesInput              = anyOf(`context|window|input|prompt|message|total|\(requested`)
	namesTotal              = anyOf(`requested|total|sum|combined`)
	statesOnlyTotal         = anyOf(`token limit: \d+ \(requested`) // Kimi, whose figure has our limit in it
	namesThinkingBudget     = anyOf(`budget.?tokens`)

	// statedWindows find the size of the window, the surest first.
	statedWindows = []*regexp.Regexp{
		regexp.MustCompile(`(?:>|<=) ?(\d[\d,]+)`),
		regexp.MustCompile(`(?i)(?:context[ _](?:length|size|window|limit)|window|token limit|max_model_len)(?: is| of)?(?: only)?[ :(=]+(\d[\d,]+)`),
		regexp.MustCompile(`(?i)(\d[\d,]+)[ -]tokens? (?:context|window)`),
	}
)

// proposeLimits lowers our limit to what the model can write, or to the room that the context leaves.
func proposeLimits(s Situation, _ Set, words string) []Set {
	sent, figures := s.Sent().OwnLimit, figuresIn(words)
	isImplicated := slices.Contains(figures, sent) || namesLimit.MatchString(words) || statesOnlyTotal.MatchString(words)
	if sent == 0 || !isImplicated || namesThinkingBudget.MatchString(words) || !s.isOverflow && !namesExcess.MatchString(words) {
		return nil
	}
	guess := max(sent/4, 2*usefulAnswer)
	window, input := windowAndInput(words, figures, sent)
	switch room := window - input; {
	case input > 0 && room < min(usefulAnswer, window/8):
		return nil
	case input > 0 && room < sent:
		// What is held back lets the next turns fit too.
		return s.whileAsLong(atMost(SmallerLimit, sent, room-room/8))
	case s.isOverflow:
		return s.whileAsLong(atMost(SmallerLimit, sent, guess))
	}
	const leastLimit = 512 // A smaller figure is a status, or the lower end of a range.
	if stated := largestBelow(figures, sent); stated >= leastLimit {
		if strings.Contains(words, fmt.Sprint(stated, " (exclusive)")) { // Vertex
			stated--
		}
		return atMost(SmallerLimit, sent, stated)
	}
	return atMost(SmallerLimit, sent, guess)
}

// MayBeAboutLimit reports whether a refused request might be taken with no limit on its answer.
// Some providers count the limit against a rate or a balance, and then they name it.
func MayBeAboutLimit(f *failure.Upstream) bool {
	return f.Kind == failure.Overflow || f.Status == http.StatusRequestEntityTooLarge || f.IsAboutForm() || namesLimit.MatchString(wordsOf(f))
}

// windowAndInput returns the tokens of the window and of the context. The second is 0 unless the refusal gives both.
func windowAndInput(words string, figures []int, limit int) (window, input int) {
	if !namesInput.MatchString(words) {
		return 0, 0
	}
	others := slices.DeleteFunc(slices.Clone(figures), func(n int) bool { return n == limit })
	isTotal := func(n int) bool { return slices.Contains(figures, n-limit) }
	for _, pattern := range statedWindows {
		if match := pattern.FindStringSubmatch(words); match != nil {
			window = cmp.Or(window, figureOf(match[1]))
		}
	}
	window = cmp.Or(window, largestBelow(slices.DeleteFunc(slices.Clone(others), isTotal), math.MaxInt))
	input = largestBelow(slices.DeleteFunc(others, func(n int) bool { return n == window }), math.MaxInt)
	if isTotal(input) || input > max(window, limit) && namesTotal.MatchString(words) {
		input -= limit
	}
	return window, input
}

// whileAsLong makes steps hold only for contexts that are no shorter than this one.
func (s Situation) whileAsLong(ways []Set) []Set {
	for _, steps := range ways {
		steps[0].FromSize = s.size()
	}
	return ways
}

// size returns the bytes of the context.
func (s Situation) size() (bytes int) {
	for _, item := range s.Context {
		bytes += len(item.JSON)
	}
	return bytes
}

// OwnLimit returns what to send for a limit on the answer that the client did not set.
func (r *Rewriter) OwnLimit(limit int) int {
	if most := r.set.Most(SmallerLimit); most > 0 && most < limit && r.Use(SmallerLimit) {
		return most
	}
	return limit
}
