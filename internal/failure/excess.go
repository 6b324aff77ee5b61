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
	statedWindow = regexp.MustCompile(`(?i)(?:context (?:length|size|window)|prompt length|tokens allowed)(?: is| of)?[ :(]+` + aFigure + `|> ` + aFigure + ` maximum`)
	statedTokens = regexp.MustCompile(`(?i)\b` + aFigure + ` (?:input )?tokens|token count \(` + aFigure)
)

// Excess returns how many times larger than the model's window the request
// was, by the figures in the upstream's message. It is 0 if those do not tell.
func (f *Upstream) Excess() float64 {
	window, tokens := largestFigure(statedWindow, f.Message), largestFigure(statedTokens, f.Message)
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
