package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mattn/go-isatty"
)

func writeJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

// progress is a line that rewrites itself on a terminal, and is silent elsewhere.
type progress struct {
	terminal io.Writer // nil if there is none
	shown    time.Time
}

func newProgress(w io.Writer) *progress {
	if file, ok := w.(*os.File); ok && isatty.IsTerminal(file.Fd()) {
		return &progress{terminal: w}
	}
	return &progress{}
}

const clearLine = "\r\x1b[K"

// update is show for steps that come too fast to read.
func (p *progress) update(format string, args ...any) {
	if time.Since(p.shown) > 100*time.Millisecond {
		p.show(format, args...)
	}
}

func (p *progress) show(format string, args ...any) {
	if p.terminal != nil {
		p.shown = time.Now()
		fmt.Fprintf(p.terminal, clearLine+format, args...)
	}
}

func (p *progress) clear() {
	if p.terminal != nil {
		fmt.Fprint(p.terminal, clearLine)
	}
}
