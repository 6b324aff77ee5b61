package failure

import (
	"regexp"
	"strconv"
	"strings"
)

// An overflow's message may also hold a date, a status or a request's id, so a
// figure counts only where the words beside it say what it is.
const aFigure = `(\d[\d,]{2,11})`

var (
	statedWindow = regexp.MustCompile(`(?i)(?:context (?:length|size|window)|(?:prompt|model) length|tokens allowed|model token limit)(?: is| of)?(?: only)?[ :(]+` + aFigure + `|> ` + aFigure + ` maximum`)
	statedTokens = regexp.MustCompile(`(?i)\b` + aFigure + ` (?:input )?tokens|token count \(` + aFigure)
)

// Window returns the model's window as the upstream's message names it, or 0.
func (f *Upstream) Window() int { return largestFigure(statedWindow, f.Message) }

// Excess returns how many times larger than the model's window the request
// was, by the figures in the upstream's message. It is 0 if those do not tell.
func (f *Upstream) Excess() float64 {
	window, tokens := f.Window(), largestFigure(statedTokens, f.Message)
	if window == 0 || tokens <= window {
		return 0
	}
	return float64(tokens) / float64(window)
}

// largestFigure takes a pattern with two groups, of which each match fills one.
func largestFigure(pattern *regexp.Regexp, message string) (largest int) {
	for _, match := range pattern.FindAllStringSubmatch(message, -1) {
		if figure, err := strconv.Atoi(strings.ReplaceAll(match[1]+match[2], ",", "")); err == nil {
			largest = max(largest, figure)
		}
	}
	return largest
}
