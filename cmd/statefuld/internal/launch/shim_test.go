package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestAPromptDoesNotGoThroughCmd(t *testing.T) {
	const (
		prompt = "one\ntwo & %PATH%"
		npm    = "@ECHO off\r\nIF EXIST \"%dp0%\\node.exe\" (\r\n)\r\n\"%_prog%\"  \"%dp0%\\node_modules\\@openai\\codex\\bin\\codex.js\" %*\r\n"
		pnpm   = `node  "%~dp0\..\@openai\codex\bin\codex.js" %*`
	)
	for name, c := range map[string]struct {
		files        map[string]string
		program, arg string
		want         []string // nil for an error
	}{
		"npm":                {map[string]string{"codex.cmd": npm}, "codex.cmd", prompt, []string{"node", "DIR/node_modules/@openai/codex/bin/codex.js", prompt}},
		"pnpm, with a node":  {map[string]string{"codex.CMD": pnpm, "node.exe": ""}, "codex.CMD", prompt, []string{"DIR/node.exe", "DIR/../@openai/codex/bin/codex.js", prompt}},
		"a program":          {nil, "codex.exe", prompt, []string{"DIR/codex.exe", prompt}},
		"another batch file": {map[string]string{"my.bat": "codex.exe %*"}, "my.bat", "hello", []string{"DIR/my.bat", "hello"}},
		"one that garbles":   {map[string]string{"my.bat": "codex.exe %*"}, "my.bat", prompt, nil},
	} {
		dir := t.TempDir()
		for file, text := range c.files {
			testkit.Must(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
		}
		for i, word := range c.want {
			if rest, inDir := strings.CutPrefix(word, "DIR"); inDir {
				c.want[i] = filepath.Join(dir, rest)
			}
		}
		program, args, err := bypassShim(filepath.Join(dir, c.program), []string{c.arg})
		if got := append([]string{program}, args...); (err != nil) != (c.want == nil) || err == nil && !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}
