package main

import (
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestUnstampedBuildReportsWhatGoRecorded(t *testing.T) {
	info, _ := debug.ReadBuildInfo()
	out, _, err := command(t, "version")
	if err != nil || info.Main.Version == "" || out != "statefuld "+info.Main.Version+"\n" {
		t.Errorf("got %q and %v, and Go recorded %q", out, err, info.Main.Version)
	}
}

// The linker says nothing when -X names a variable that does not exist, so only a real build shows that a stamp works.
func TestReleaseAndImageStampTheVersion(t *testing.T) {
	t.Parallel()
	stampIn := func(file string) []string { return matches(readDoc(t, testkit.Path(t, file)), `-X (\S+=)`) }
	release, image := stampIn(".goreleaser.yaml"), stampIn("Dockerfile")
	if len(release) != 1 || !slices.Equal(release, image) {
		t.Fatalf("a release sets %q, and the image sets %q", release, image)
	}
	program := filepath.Join(t.TempDir(), "statefuld.exe")
	build := exec.CommandContext(t.Context(), testkit.Program(t, "go"), "build", "-ldflags=-s -w -X "+release[0]+"v1.2.3", "-o", program, ".")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if out, err := exec.CommandContext(t.Context(), program, "--version").Output(); err != nil || string(out) != "statefuld v1.2.3\n" {
		t.Errorf("got %q and %v", out, err)
	}
}
