package main

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/net/http/httpguts"
)

// amount is a flag such as 4KiB, which may be zero.
type amount uint64

func (a *amount) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	if err != nil || n > math.MaxInt64/4 {
		return fmt.Errorf("%q is not a size, such as 64MiB", text)
	}
	*a = amount(n)
	return nil
}

// size is an amount above zero.
type size int64

func (s *size) UnmarshalText(text []byte) error {
	var a amount
	if err := a.UnmarshalText(text); err != nil || a == 0 {
		return fmt.Errorf("%q is not a size above zero, such as 64MiB", text)
	}
	*s = size(a)
	return nil
}

// rate is a flag such as 5Mbit/s, in bits a second. A bare number is Mbit/s.
type rate float64

var rateSyntax = regexp.MustCompile(`^\s*([\d.]+)\s*([kKmMgG]?)(bit/s|bits/s|bit|bps|b/s|B/s|)\s*$`)

func (r *rate) UnmarshalText(text []byte) error {
	m := rateSyntax.FindStringSubmatch(string(text))
	if m == nil {
		m = make([]string, 4)
	}
	n, err := strconv.ParseFloat(m[1], 64)
	if m[2]+m[3] == "" {
		m[2] = "m"
	}
	if m[3] == "B/s" {
		n *= 8
	}
	if n *= map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9}[strings.ToLower(m[2])]; err != nil || n < 1 {
		return fmt.Errorf("%q is not a speed, such as 5Mbit/s", text)
	}
	*r = rate(n)
	return nil
}

// span is a flag such as 15s, 30d or 1d12h.
type span time.Duration

var dayCount = regexp.MustCompile(`[\d.]+d`)

func (s *span) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(dayCount.ReplaceAllStringFunc(strings.TrimSpace(string(text)), daysAsHours))
	if err != nil || d < time.Millisecond {
		return fmt.Errorf("%q is not a duration of 1ms or more, such as 90s, 12h or 30d", text)
	}
	*s = span(d)
	return nil
}

// daysAsHours turns 1.5d into 36h, since Go's durations have no days.
func daysAsHours(days string) string {
	n, err := strconv.ParseFloat(strings.TrimSuffix(days, "d"), 64)
	if err != nil {
		return days
	}
	return strconv.FormatFloat(24*n, 'f', -1, 64) + "h"
}

// level is a flag such as warn.
type level slog.Level

var levels = map[string]slog.Level{
	"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError,
}

func (l *level) UnmarshalText(text []byte) error {
	named, found := levels[strings.ToLower(strings.TrimSpace(string(text)))]
	if !found {
		return fmt.Errorf("%q is not debug, info, warn or error", text)
	}
	*l = level(named)
	return nil
}

// parseHeaders reads K:V flags. Its error quotes none, as they may hold keys.
func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("--upstream-header must be NAME:VALUE, on one line")
		}
		header.Add(name, value)
	}
	return header, nil
}
