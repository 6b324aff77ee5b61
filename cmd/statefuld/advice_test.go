package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/testkit"
)

// The packages name no flags, so a hint with no advice would leave the user without one.
func TestEveryHintNamesAFlag(t *testing.T) {
	source, err := os.ReadFile("../../internal/wire/hint.go")
	testkit.Must(t, err)
	hints := regexp.MustCompile(`Hint = "(\w+)"`).FindAllSubmatch(source, -1)
	if len(hints) == 0 {
		t.Fatal("found no hints")
	}
	for _, hint := range hints {
		if got := advise(&httpapi.Error{Hint: httpapi.Hint(hint[1])}); !strings.Contains(got, "--") {
			t.Errorf("the advice for %s is %q", hint[1], got)
		}
	}
}
