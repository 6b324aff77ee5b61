package status

import (
	"fmt"
	"hash/crc32"
	"html/template"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/statefuld/statefuld/internal/wire"
)

var formats = template.FuncMap{
	"short":   func(n int64) string { return short(float64(n)) },
	"exact":   humanize.Comma,
	"bytes":   func(n int64) string { return humanize.Bytes(uint64(max(0, n))) },
	"money":   money,
	"percent": Percent,
	"plural":  Plural[int],
	"counted": Plural[int64],
	"at":      func(p float64) string { return fmt.Sprintf("%.2f%%", p) },
	"took":    took,
	"clock":   func(t time.Time) string { return t.UTC().Format("15:04:05") },
	"date":    func(t time.Time) string { return t.UTC().Format(dateLayout) },
	"name":    shownName,
	"period":  periodInWords,
	"visible": Visible,
	"key":     KeyLabel,
	"tokens":  func(u *wire.Usage) string { return short(float64(u.InputTokens) + float64(u.OutputTokens)) },
}

// short writes a count in three digits, as 1.23M.
func short(n float64) string {
	suffixes := []string{"", "k", "M", "B", "T"}
	for n >= 999.5 && len(suffixes) > 1 {
		n, suffixes = n/1000, suffixes[1:]
	}
	return threeDigits(n) + suffixes[0]
}

func threeDigits(n float64) string {
	if n == 0 {
		return "0"
	}
	scale := math.Pow(10, max(0, 2-math.Floor(math.Log10(n))))
	return strconv.FormatFloat(math.Round(n*scale)/scale, 'f', -1, 64)
}

// money has no symbol, because prices are in whatever unit the config file's author meant.
func money(cost float64) string {
	if cost > 0 && cost < 0.01 {
		return "<0.01"
	}
	return humanize.FormatFloat("#,###.##", cost)
}

// Percent never rounds to all or nothing what is not: 0.2% of a budget is still something.
func Percent(p float64) string {
	switch {
	case p > 0 && p < 1:
		return "<1%"
	case p > 99 && p < 100:
		return fmt.Sprintf("%.1f%%", math.Floor(p*10)/10)
	}
	return fmt.Sprintf("%.0f%%", p)
}

// Plural writes a count with its noun, as "1,024 turns".
func Plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func took(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprint(d.Milliseconds(), " ms")
	case d < 100*time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return fmt.Sprintf("%.0f min", d.Minutes())
}

// Visible replaces the characters that have no shape but act on the text around
// them. With those, a name could turn a line backwards, or pass for another name.
func Visible(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// shownName is the whole of any name that people would choose, since two may differ anywhere.
// A name that must lose its middle, or a character, gets a checksum to tell it from its like.
func shownName(name string) string {
	const longest, end = 128, 24
	runes := []rune(Visible(name))
	if len(runes) > longest {
		runes = slices.Concat(runes[:end], []rune("…"), runes[len(runes)-end:])
	}
	if string(runes) == name {
		return name
	}
	return fmt.Sprintf("%s #%08x", string(runes), crc32.ChecksumIEEE([]byte(name)))
}
