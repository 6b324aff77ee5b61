package config

import (
	"fmt"
	"slices"
	"strings"
)

// A place is a table or a key in a config file, as a message names it.
type place struct {
	file  string
	line  int      // 0 if it is not known
	path  []string // such as model, price, input
	title string   // such as [[model]] "flash"; "" at the top level
}

// in returns the place of a key of the table that is here.
func (p place) in(key string) place {
	p.path = append(slices.Clip(p.path), key)
	return p
}

// table returns the place of one of the repeated tables that are here.
func (p place) table(index int, name string) place {
	p.title = fmt.Sprintf("[[%s]] number %d", p.path[0], index+1)
	if name != "" {
		p.title = fmt.Sprintf("[[%s]] %q", p.path[0], name)
	}
	return p
}

// onlyTable returns the place of a table that a file has at most once.
func (p place) onlyTable() place {
	p.title = "[" + p.path[0] + "]"
	return p
}

func (p place) String() string {
	file := p.file
	if p.line > 0 {
		file += fmt.Sprintf(", line %d", p.line)
	}
	switch {
	case p.title == "":
		return file + ": " + strings.Join(p.path, ".")
	case len(p.path) == 1:
		return file + ": " + p.title
	}
	return file + ": " + strings.Join(p.path[1:], ".") + " in " + p.title
}

func (p place) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}
