package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestCompletionOffers(t *testing.T) {
	t.Setenv("STATEFULD_UPSTREAM_KEY", "sk-secret")
	t.Setenv("STATEFULD_STORE", "redis://:secret@127.0.0.1")
	t.Setenv("STATEFULD_RETENTION", "no duration")
	for line, want := range map[string]string{
		"statefuld co":                      "codex completion",
		"statefuld help co":                 "codex completion",
		"statefuld completion ":             "bash fish zsh",
		"statefuld tenant ":                 "delete move",
		"statefuld serve --tls":             "--tls-cert --tls-key",
		"statefuld serve --log-format ":     "json text",
		"statefuld serve --log-format=":     "json text",
		"statefuld serve --upstream-key ":   "",
		"statefuld serve --store ":          "",
		"statefuld codex --mod":             "--model",
		"statefuld codex -- exec --mod":     "",
		"statefuld serve --api-key sk-half": "",
	} {
		t.Setenv("COMP_LINE", line)
		out, log, err := command(t, completeArgument)
		if got := strings.Join(slices.Sorted(strings.FieldsSeq(out)), " "); got != want || log != "" || err != nil {
			t.Errorf("%q: got %q, want %q; log %q, error %v", line, got, want, log, err)
		}
	}
}

func TestInheritedCompletionLineDoesNotStopACommand(t *testing.T) {
	t.Setenv("COMP_LINE", "statefuld se")
	out, _, err := command(t, "version")
	testkit.Must(t, err)
	if !strings.HasPrefix(out, "statefuld ") {
		t.Errorf("got %q", out)
	}
}

func TestCompletionNamesTheShellsThatItKnows(t *testing.T) {
	if out, _, err := command(t, "completion", "powershell"); out != "" || err == nil || !strings.Contains(err.Error(), `"bash","zsh","fish"`) {
		t.Errorf("got %q and %v", out, err)
	}
}
