package adapt

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// token is a word, a number, or something that only has digits in it, such as a path, a date or an id.
	token = regexp.MustCompile(`\w[\w.,-]*(\[\d+\][\w.]*)*`)

	groupedDigits = regexp.MustCompile(`^\d{1,3}(,\d{3})+$`)
	upperBound    = regexp.MustCompile(`^(?:\d+(?:[,-]|\.\.))?(\d{1,8})(?:-tokens?)?$`) // of a range, or a number alone
)

// figuresIn returns the numbers that a refusal states. Its first word is its code, which may be a number too.
func figuresIn(words string) (figures []int) {
	_, words, _ = strings.Cut(words, " ")
	for _, word := range token.FindAllString(words, -1) {
		if n := figureOf(word); n > 0 {
			figures = append(figures, n)
		}
	}
	return figures
}

// figureOf returns 0 for a word that is no number.
func figureOf(word string) int {
	word = strings.TrimRight(word, ".,-")
	if groupedDigits.MatchString(word) {
		word = strings.ReplaceAll(word, ",", "")
	}
	match := upperBound.FindStringSubmatch(word)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(match[1]) // It has at most eight digits.
	return n
}

// largestBelow returns the largest of some figures that is less than a bound, or 0.
// In a refusal of so many things, that is how many would have been taken.
func largestBelow(figures []int, bound int) (largest int) {
	for _, n := range figures {
		if n < bound {
			largest = max(largest, n)
		}
	}
	return largest
}

// atMost returns a way to apply a rule for each of some bounds that is above zero and below what was sent.
func atMost(rule Rule, sent int, bounds ...int) (ways []Set) {
	for _, most := range bounds {
		if most > 0 && most < sent {
			ways, sent = append(ways, Set{{Rule: rule, Most: most}}), most
		}
	}
	return ways
}

// Most returns the tightest bound that the steps of a rule set, or 0 if they set none.
func (s Set) Most(rule Rule) (most int) {
	for _, step := range s {
		if step.Rule == rule && (most == 0 || step.Most < most) {
			most = step.Most
		}
	}
	return most
}
