package launch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/statefuld/statefuld/internal/disk"
	"github.com/statefuld/statefuld/internal/rawjson"
)

const maxKeptPrompts = 16

// KeptPrompt is like [Prompt], but takes each Codex's prompt only once, and keeps it in a
// folder that several runs may share. A file that is damaged or cannot be written costs only time.
func KeptPrompt(ctx context.Context, codexPath, dir string) (string, error) {
	identity := identify(ctx, codexPath)
	if identity == "" {
		return Prompt(ctx, codexPath)
	}
	path := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(identity+captureConfig))))
	kept, _ := os.ReadFile(path)
	if _, prompt, _ := bytes.Cut(kept, []byte("\n")); bytes.Equal(kept, withChecksum(prompt)) {
		return string(prompt), nil
	}
	prompt, err := Prompt(ctx, codexPath)
	// If Codex was updated meanwhile, the prompt may be that of either version.
	if err == nil && identify(ctx, codexPath) == identity {
		_ = disk.Replace(path, withChecksum([]byte(prompt)))
		disk.KeepNewest(dir, maxKeptPrompts)
	}
	return prompt, err
}

func withChecksum(prompt []byte) []byte {
	return fmt.Appendf(nil, "%x\n%s", sha256.Sum256(prompt), prompt)
}

// identify returns a text that changes whenever Codex does, or "" if there is none.
//
// The program's file tells builds from source apart, which all have one version. It is
// not enough, since a shim or a version manager's wrapper outlasts the Codex behind it.
func identify(ctx context.Context, codexPath string) string {
	file, err := filepath.EvalSymlinks(codexPath)
	if err != nil {
		return ""
	}
	info, err := os.Stat(file)
	if err != nil {
		return ""
	}
	version := packageVersion(file)
	if version == "" {
		version = askVersion(ctx, codexPath)
	}
	if version == "" {
		return ""
	}
	return fmt.Sprintln(file, info.Size(), info.ModTime().UnixNano(), version)
}

// packageVersion returns the version of the npm package whose script or batch file this is, or "".
// That package pins the binary, and reading it saves starting node, which takes a tenth of a second.
func packageVersion(file string) string {
	if _, script, _ := bypassShim(file, nil); len(script) > 0 {
		file = script[0]
	}
	if filepath.Base(file) != "codex.js" {
		return ""
	}
	manifest, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "..", "package.json"))
	if !rawjson.Valid(manifest) || rawjson.Value(manifest).Get("name").Str() != "@openai/codex" {
		return ""
	}
	return rawjson.Value(manifest).Get("version").Str()
}

// askVersion returns what Codex prints as its version, or "".
func askVersion(ctx context.Context, codexPath string) string {
	ctx, cancel := context.WithTimeout(ctx, captureTimeout)
	defer cancel()
	var version lastWords
	cmd := briefCommand(ctx, codexPath, "--version")
	cmd.Stdout = &version
	if cmd.Run() != nil {
		return ""
	}
	return version.String()
}
