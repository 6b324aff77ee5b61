package web

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxPiece    = 24 << 10
	maxPageText = 1 << 20
	maxLine     = 1 << 10 // a longer line counts as several, so that any place has a number
	maxPattern  = 200
	maxMatches  = 20
)

// A page is the text of what was fetched. It does not change once it is shared.
type page struct {
	url, title, text string
	cut              string // why the text ends early, if it does
}

func (p *page) limit() {
	if p.text = strings.ReplaceAll(p.text, "\r\n", "\n"); len(p.text) > maxPageText {
		p.text = strings.Clone(p.text[:runeStart(p.text, maxPageText)])
		p.cut = fmt.Sprintf("it has more than %d MB of text", maxPageText>>20)
	}
}

// runeStart returns the start of the character at an offset, which may be outside the text.
func runeStart(text string, at int) int {
	at = max(0, min(at, len(text)))
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// lines yields each line with its number, from 1. Joined, they are the text.
func (p *page) lines() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for number, rest := 1, p.text; rest != ""; number++ {
			line := rest[:runeStart(rest, maxLine)]
			if end := strings.IndexByte(line, '\n'); end >= 0 {
				line = line[:end+1]
			}
			if rest = rest[len(line):]; !yield(number, line) {
				return
			}
		}
	}
}

func (p *page) heading() string { return labelled("Title", p.title) + labelled("URL", p.url) + "\n" }

func (p *page) cutNote() string {
	if p.cut == "" {
		return ""
	}
	return " The page was cut, because " + p.cut + "."
}

// piece shows the page from a line on, in some room. lineParam is what the model calls the line.
func (p *page) piece(from, room int, lineParam string) string {
	var text strings.Builder
	text.WriteString(p.heading())
	from = max(1, from)
	last, total := from-1, 0
	for number, line := range p.lines() {
		if total = number; number == last+1 && (number == from || text.Len()+len(line) <= room-frameSize) {
			text.WriteString(line)
			last = number
		}
	}
	var note string
	switch {
	case total == 0:
		note = "The page has no text. It may need scripts, which do not run here."
	case from > total:
		note = fmt.Sprintf("The page has only %d lines.", total)
	case last < total:
		note = fmt.Sprintf("These are lines %d to %d of %d. To read on, open the page with %s %d.", from, last, total, lineParam, last+1)
	default:
		note = fmt.Sprintf("These are lines %d to %d, the last.", from, last)
	}
	return untrusted(text.String()) + "\n" + note + p.cutNote()
}

// find shows the places that have some words, in any case and with any spaces between them, from a line on.
func (p *page) find(pattern string, from, room int, lineParam string) string {
	const around = 300
	words := strings.Fields(regexp.QuoteMeta(strings.ToValidUTF8(pattern[:runeStart(pattern, maxPattern)], "")))
	if len(words) == 0 {
		return "There is no text to find."
	}
	search := regexp.MustCompile(`(?i)` + strings.Join(words, `[\s\x{A0}]+`))
	var text strings.Builder
	text.WriteString(p.heading())
	note := fmt.Sprintf("To read at one of these places, open the page with its %s.", lineParam)
	ends := []int{0} // of each line, by its number
	for number, line := range p.lines() {
		ends = append(ends, ends[number-1]+len(line))
	}
	matches := 0
	for start := ends[min(max(from, 1), len(ends))-1]; ; matches++ {
		match := search.FindStringIndex(p.text[start:])
		if match == nil {
			break
		}
		first, last := start+match[0], start+match[1]
		number, _ := slices.BinarySearch(ends, first+1)
		end := runeStart(p.text, min(last, first+maxPattern)+around)
		passage := p.text[runeStart(p.text, first-around):end]
		if matches == maxMatches || matches > 0 && text.Len()+len(passage) > room-frameSize {
			note += fmt.Sprintf(" There are more, from line %d on.", number) //nolint:modernize // The loop ends here.
			break
		}
		fmt.Fprintf(&text, "Line %d:\n%s\n\n", number, passage)
		start = max(last, runeStart(p.text, end-maxPattern)) // a match near the passage's end may not be whole in it
	}
	if matches == 0 {
		return "The page does not have that text." + p.cutNote()
	}
	return untrusted(text.String()) + "\n" + note + p.cutNote()
}
