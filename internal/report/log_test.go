package report

import (
	"bytes"
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// namesIn returns what the pattern's first group matches.
func namesIn(text []byte, pattern string) map[string]bool {
	names := map[string]bool{}
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
		names[string(match[1])] = true
	}
	return names
}

func read(t *testing.T, paths ...string) (text []byte) {
	for _, path := range paths {
		content, err := os.ReadFile(path)
		testkit.Must(t, err)
		text = append(text, content...)
	}
	return text
}

// The keys are taken from the source, since no one turn would log them all.
func TestTheManualHasTheKeysOfTheLog(t *testing.T) {
	written := namesIn(read(t, "log.go", "refusal.go", "requestname.go"), `(?:\.text|\.count|slog\.[A-Z]\w+)\("(\w+)"`)
	server := read(t, "../../httpapi/keylog.go", "../../httpapi/outagelog.go", "../../httpapi/errorreply.go")
	for _, call := range regexp.MustCompile(`ogger\.(Info|Warn|Error)\(.*`).FindAll(server, -1) {
		maps.Copy(written, namesIn(call, `, "(\w+)", `))
	}
	section := regexp.MustCompile(`(?s)\n## The log\n.*?(\n#|$)`).Find(read(t, "../../docs/monitoring.md"))
	firstColumn := regexp.MustCompile(`(?m)^\| [^|]+`).FindAll(regexp.MustCompile(`(?s)\| Line \|.*?\n\n`).ReplaceAll(section, nil), -1)
	described := namesIn(bytes.Join(firstColumn, nil), "`(\\w+)`")
	if len(written) == 0 || !maps.Equal(written, described) {
		t.Errorf("the log has\n%v\nand the manual has\n%v", slices.Sorted(maps.Keys(written)), slices.Sorted(maps.Keys(described)))
	}
}

func TestTheSavingCountsOneAcceptedCall(t *testing.T) {
	r := Turn{Calls: []Call{{Sent: 900}, {Sent: 80, Accepted: true}, {Sent: 7, Accepted: true}}}
	if r.bytesOut() != 987 || r.BytesAccepted() != 80 {
		t.Errorf("%d bytes were sent, and %d count", r.bytesOut(), r.BytesAccepted())
	}
}
