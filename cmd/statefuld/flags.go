package main

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/net/http/httpguts"
)

// size is a flag such as 256MiB.
type size int64

func (s *size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	if err != nil || n == 0 || n > math.MaxInt64/4 {
		return fmt.Errorf("%q is not a size above zero, such as 64MiB", text)
	}
	*s = size(n)
	return nil
}

// span is a flag such as 15s or 720h.
type span time.Duration

func (s *span) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(strings.TrimSpace(string(text)))
	if err != nil || d < time.Millisecond {
		return fmt.Errorf("%q is not a duration of 1ms or more, such as 90s or 720h", text)
	}
	*s = span(d)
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
