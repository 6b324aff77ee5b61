package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/bench"
)

// A rolloutFile is a file for bench to play.
type rolloutFile struct {
	path string
	// inFolder is set if nobody named the file itself, so it may well be something else, such as Codex's history.jsonl.
	inFolder bool
}

// findRollouts replaces each folder among the paths by the .jsonl files in it, at any depth.
func findRollouts(paths []string) (files []rolloutFile, _ error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			files = append(files, rolloutFile{path: path}) // Reading it reports a failure.
			continue
		}
		before := len(files)
		err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && filepath.Ext(name) == ".jsonl" {
				files = append(files, rolloutFile{path: filepath.Join(path, name), inFolder: true})
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		} else if len(files) == before {
			return nil, fmt.Errorf("%s has no .jsonl files; Codex keeps its rollouts in ~/.codex/sessions", path)
		}
	}
	return files, nil
}

func readRollout(path string) (*bench.Thread, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the path
	}
	defer file.Close()
	return bench.ReadRollout(file)
}
