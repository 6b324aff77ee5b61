// Package tomledit puts settings into someone else's TOML file, and takes them out
// again, with no change to the other lines.
//
// The settings are written as dotted keys, since a header of ours would capture the
// keys that follow it. They stand between marks, and what they displace becomes a
// comment. Those are for the reader. Codex moves and drops comments when it saves the
// file, so what is ours is told by its path, and each result is parsed and compared
// with what it should mean.
package tomledit

import (
	"errors"
	"slices"
	"strings"
)

const (
	beginMark = "# >>> statefuld service: `statefuld service uninstall` removes these settings"
	endMark   = "# <<< statefuld service"
	asideMark = "# set aside by statefuld service: "
)

// A Setting is a value for a path. A table replaces all that the file has under that path.
type Setting struct {
	Path  Path
	Value any
}

// Apply returns a file with the settings in force.
func Apply(text string, settings []Setting) (string, error) {
	want, err := Parse(text)
	if err != nil {
		return "", err
	}
	var paths []Path
	for _, s := range settings {
		want.put(s.Path, s.Value)
		paths = append(paths, s.Path)
	}
	return rewrite(text, paths, want, true)
}

// Revert returns a file in which the paths are as they were in the original, and all else is as it is now.
func Revert(text, original string, paths []Path) (string, error) {
	want, err := Parse(text)
	if err != nil {
		return "", err
	}
	before, err := Parse(original)
	if err != nil {
		return "", err
	}
	for _, path := range paths {
		want.put(path, before.At(path...))
	}
	// The lines that were set aside have the user's own spelling and comments, so they come first.
	now, then := split(text), split(original)
	if restored := now.unmarked(then.widen(paths), true); want.isMeantBy(restored) {
		return restored, nil
	}
	return rewrite(now.unmarked(nil, false), paths, want, false)
}

// Recover takes the paths out from between the marks of a file whose original is lost,
// as one that was copied from another machine. It returns any other file as it is.
func Recover(text string, paths []Path) string {
	if _, err := Parse(text); err != nil {
		return text
	}
	d, isInside := split(text), false
	d.statements = slices.DeleteFunc(d.statements, func(s statement) bool {
		if mark := strings.TrimSpace(s.text); mark == beginMark || mark == endMark {
			isInside = mark == beginMark
		}
		return isInside && s.path.isInAny(paths)
	})
	restored := d.unmarked(nil, true)
	if _, err := Parse(restored); err != nil {
		return text
	}
	return restored
}

// unmarked returns the file without our marks and the statements at some paths.
// The lines that were set aside are revived, or else dropped.
func (d *document) unmarked(paths []Path, revive bool) string {
	return d.join(func(s statement) string {
		line, isAside := strings.CutPrefix(s.text, asideMark)
		switch mark := strings.TrimSpace(s.text); {
		case isAside && revive:
			return line
		case mark == strings.TrimSpace(asideMark) && revive: // An editor has trimmed it.
			return d.newline
		case isAside, mark == strings.TrimSpace(asideMark), mark == beginMark, mark == endMark, s.path.isInAny(paths):
			return ""
		}
		return s.text
	})
}

// rewrite replaces the statements at some paths by what want has there.
func rewrite(text string, paths []Path, want Values, marked bool) (string, error) {
	d := split(text)
	paths = d.widen(paths)
	var tables []Path
	var blocks [][]string
	for _, path := range paths {
		table := d.tableFor(path)
		i := slices.IndexFunc(tables, func(t Path) bool { return slices.Equal(t, table) })
		if i < 0 {
			i, tables, blocks = len(tables), append(tables, table), append(blocks, nil)
		}
		blocks[i] = append(blocks[i], assignments(path[len(table):], want.At(path...))...)
	}
	for i, lines := range blocks {
		if marked {
			lines = slices.Concat([]string{beginMark}, lines, []string{endMark})
		}
		if len(lines) > 0 {
			d.insert(tables[i], lines)
		}
	}
	text = d.join(func(s statement) string {
		switch {
		case !s.path.isInAny(paths):
			return s.text
		case marked:
			return asideMark + strings.Join(slices.Collect(strings.Lines(s.text)), asideMark)
		}
		return ""
	})
	if !want.isMeantBy(text) {
		return "", errors.New("it cannot be edited without a change to its other settings")
	}
	return text, nil
}
