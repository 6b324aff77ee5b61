package testkit

import (
	"flag"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Property checks a property on so many cases, always the same ones. The flags
// -rapid.seed and -rapid.checks choose others. The test must not be parallel.
func Property(t *testing.T, checks int, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if !slices.ContainsFunc(os.Args, func(arg string) bool { return strings.Contains(arg, name) }) {
			Must(t, flag.Set(name, value))
		}
	}
	rapid.Check(t, property)
}
