package testkit

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const (
	rewriteVariable = "REWRITE_REFERENCE"
	rewriteCommand  = rewriteVariable + "=1 go test ./... -run TestReferencePage"
)

// A Page is a page of docs/reference, as the code would have it. The test that
// renders one is in the package that owns its data, and its name starts with TestReferencePage.
type Page struct{ text strings.Builder }

// NewPage starts a page.
func NewPage(title string) *Page {
	p := &Page{}
	fmt.Fprintf(&p.text, "# %s\n\n> This page is generated from the code. To regenerate all such pages, run\n> `%s`.\n", title, rewriteCommand)
	return p
}

// Text adds a paragraph or a heading.
func (p *Page) Text(markdown string) { p.text.WriteString("\n" + markdown + "\n") }

// Table starts a table.
func (p *Page) Table(columns ...string) {
	p.text.WriteString("\n")
	p.Row(columns...)
	p.text.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
}

// Row adds a row to the table.
func (p *Page) Row(cells ...string) {
	for _, cell := range cells {
		p.text.WriteString("| " + strings.ReplaceAll(strings.Join(strings.Fields(cell), " "), "|", `\|`) + " ")
	}
	p.text.WriteString("|\n")
}

// Check fails the test unless the file of this name holds the page. If it is asked to, it writes the file.
func (p *Page) Check(t testing.TB, name string) {
	t.Helper()
	path := Path(t, "docs", "reference", name)
	if os.Getenv(rewriteVariable) == "1" {
		Must(t, os.WriteFile(path, []byte(p.text.String()), 0o600))
	}
	saved, err := os.ReadFile(path)
	if err != nil || strings.ReplaceAll(string(saved), "\r\n", "\n") != p.text.String() {
		t.Errorf("docs/reference/%s is missing or out of date; run %s", name, rewriteCommand)
	}
}

// Code lists names in Markdown's code style, and skips empty ones.
func Code[Name ~string](names ...Name) string {
	var quoted []string
	for _, name := range names {
		if name != "" {
			quoted = append(quoted, "`"+string(name)+"`")
		}
	}
	return strings.Join(quoted, ", ")
}
