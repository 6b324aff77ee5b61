package tomledit

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

const byteOrderMark = "\uFEFF"

type kind int

const (
	remark kind = iota // one blank line, or one line of comment
	header
	pair
)

// A statement is whole lines of a file, with their ends.
type statement struct {
	kind kind
	path Path // from the file's root
	text string
}

// A document is a file as statements, which together are all its bytes.
type document struct {
	start, newline string
	statements     []statement
}

// split reads a file that is known to be valid.
func split(text string) document {
	d := document{newline: "\n"}
	if rest, found := strings.CutPrefix(text, byteOrderMark); found {
		d.start, text = byteOrderMark, rest
	}
	if strings.Contains(text, "\r\n") {
		d.newline = "\r\n"
	}
	var parser unstable.Parser
	var table Path
	done := 0
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		s, extent := statement{kind: pair}, node.Raw
		for key := node.Key(); key.Next(); {
			s.path = append(s.path, string(key.Node().Data))
			if node.Kind != unstable.KeyValue {
				s.kind, extent = header, key.Node().Raw // A header has only one line.
			}
		}
		if s.kind == header {
			table = s.path
		} else {
			s.path = slices.Concat(table, s.path)
		}
		from, to := strings.LastIndexByte(text[:extent.Offset], '\n')+1, len(text)
		if end := int(extent.Offset + extent.Length); strings.Contains(text[end:], "\n") {
			to = end + strings.IndexByte(text[end:], '\n') + 1
		}
		d.addRemarks(text[done:from])
		s.text, done = text[from:to], to
		d.statements = append(d.statements, s)
	}
	d.addRemarks(text[done:])
	return d
}

func (d *document) addRemarks(text string) {
	for line := range strings.Lines(text) {
		d.statements = append(d.statements, statement{text: line})
	}
}

// join returns the file, with what change makes of each statement.
func (d *document) join(change func(statement) string) string {
	var b strings.Builder
	b.WriteString(d.start)
	for _, s := range d.statements {
		b.WriteString(change(s))
	}
	return b.String()
}

// widen replaces each path that leads into an inline table by that table's own,
// because such a table can only be replaced whole.
func (d *document) widen(paths []Path) (wide []Path) {
	for _, path := range paths {
		for _, s := range d.statements {
			if s.kind == pair && path.isIn(s.path) {
				path = s.path
			}
		}
		if !path.isInAny(wide) {
			wide = append(wide, path)
		}
	}
	return wide
}

// insert adds lines at the start of a table, where they change the meaning of no other line.
func (d *document) insert(table Path, lines []string) {
	at := 1 + slices.IndexFunc(d.statements, func(s statement) bool { return s.kind == header && slices.Equal(s.path, table) })
	if at == 0 && len(d.statements) > 0 && strings.HasPrefix(d.statements[0].text, "#:schema") {
		at = 1 // Editors look for it on the first line.
	}
	if at > 0 && !strings.HasSuffix(d.statements[at-1].text, "\n") {
		d.statements[at-1].text += d.newline
	}
	d.statements = slices.Insert(d.statements, at, statement{text: strings.Join(lines, d.newline) + d.newline})
}

// tableFor returns the deepest table with a header under which a path can be written.
func (d *document) tableFor(path Path) (table Path) {
	for _, s := range d.statements {
		if s.kind == header && len(s.path) > len(table) && len(s.path) < len(path) && path.isIn(s.path) {
			table = s.path
		}
	}
	return table
}
