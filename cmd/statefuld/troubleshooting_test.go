package main

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// productSource returns all the Go code that is not a test's, with split strings joined.
func productSource(t *testing.T) string {
	var source strings.Builder
	testkit.Must(t, filepath.WalkDir(testkit.Path(t), func(path string, _ fs.DirEntry, err error) error {
		switch {
		case filepath.Base(path) == "testkit":
			return filepath.SkipDir
		case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
			source.WriteString(readDoc(t, path))
		}
		return err
	}))
	return regexp.MustCompile(`"\s*\+\s*"`).ReplaceAllString(source.String(), "")
}

// A reader searches the page for the words of a message, so one that is reworded must be reworded there too.
func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	tables := matches(manual(t, "troubleshooting.md"), `(?m)^\| Message \|.*\n((?:\|.*\n)+)`)
	firstColumn := matches(strings.Join(tables, ""), `(?m)^\| ([^|]+)`)
	quotes := matches(strings.Join(firstColumn, ""), "`([^`]+)`")
	if len(quotes) == 0 {
		t.Fatal("the page quotes no message")
	}
	source := productSource(t)
	for _, quote := range quotes {
		for part := range strings.SplitSeq(quote, " … ") {
			if !strings.Contains(source, part) {
				t.Errorf("troubleshooting.md quotes %q, and the code does not say %q", quote, part)
			}
		}
	}
}
