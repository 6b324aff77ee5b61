package keyfile

import (
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// Files that users hold have this digest, so its form must never change.
func TestDigestLine(t *testing.T) {
	if got, err := Add("", "ann", "sk"); err != nil || got != "ann:<digest 0ae676417ae0b870f1563dd943cb5d08624499582b4411d7bc61a8e7d4a38298>\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNoPartOfADigestLineIsAKey(t *testing.T) {
	text, err := Add("", "ann", NewSecret())
	testkit.Must(t, err)
	for n := 1; n < len(text)-1; n++ {
		if keys, err := Parse(text[:n]); err == nil {
			t.Errorf("%q has the keys %q", text[:n], keys)
		}
	}
}

func TestAddIsRefused(t *testing.T) {
	for _, name := range []string{"", "*", "#a", "a:b", "a\nb", "a\u200bb", "\uFEFFa", "\xff", " a", "ann", "ANN", "HIDDEN", secretPrefix + "HIDDEN", strings.Repeat("a", 65)} {
		if _, err := Add("ann:HIDDEN\n", name, "new"); err == nil || strings.Contains(err.Error(), "HIDDEN") {
			t.Errorf("%q: %v", name, err)
		}
	}
	if _, err := Add("half a line", "bob", "new"); err == nil {
		t.Error("a key was added to a file that no server would read")
	}
}

func TestRevoke(t *testing.T) {
	if got, err := Revoke("# ann:x\r\nann:1\r\n\r\nanne:2\r\n ann : 3", "ann"); err != nil || got != "# ann:x\r\n\r\nanne:2\r\n" {
		t.Errorf("got %q, %v", got, err)
	}
	for text, name := range map[string]string{"ann:HIDDEN": "HIDDEN", "# note\nann:1": "", "ann:1\nHIDDEN": "ann"} {
		if _, err := Revoke(text, name); err == nil || strings.Contains(err.Error(), "HIDDEN") {
			t.Errorf("%q from %q: %v", name, text, err)
		}
	}
}

func FuzzRevokeUndoesAdd(f *testing.F) {
	f.Add("# team\r\nann:sk-1", "李 雷")
	f.Add("\uFEFFann:sk-1\r", "bob@example.com")
	f.Fuzz(func(t *testing.T, text, name string) {
		added, err := Add(text, name, NewSecret())
		if err != nil {
			return
		}
		revoked, err := Revoke(added, name)
		testkit.Must(t, err)
		before, _ := Parse(text)
		if after, err := Parse(revoked); err != nil || !slices.Equal(before, after) || !strings.HasPrefix(revoked, text) {
			t.Errorf("%q became %q: %v", text, revoked, err)
		}
	})
}
