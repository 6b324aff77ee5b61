package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// shimScript finds Codex's script in a shim from npm, pnpm or Yarn. dp0 is the shim's own folder.
var shimScript = regexp.MustCompile(`(?i)"%~?dp0%?([^"%\r\n]*\\codex\.js)"`)

// bypassShim returns the command that runs Codex with these arguments unchanged. On
// Windows, npm installs Codex as a batch file, and cmd.exe would cut a prompt at its
// first newline and run what follows an ampersand. So node gets Codex's script directly.
func bypassShim(program string, args []string) (string, []string, error) {
	if ext := strings.ToLower(filepath.Ext(program)); ext != ".cmd" && ext != ".bat" {
		return program, args, nil
	}
	shim, err := os.ReadFile(filepath.Clean(program))
	if err != nil {
		return "", nil, fmt.Errorf("cannot run Codex: %w", err)
	}
	if match := shimScript.FindSubmatch(shim); match != nil {
		dir := filepath.Dir(program)
		script := filepath.Join(dir, strings.ReplaceAll(string(match[1]), `\`, "/"))
		return nodeFor(dir), append([]string{script}, args...), nil
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.ContainsAny(arg, "\r\n&|<>^%") }) {
		return "", nil, fmt.Errorf("%s is a batch file, which cannot pass on a line break or any of & | < > ^ %% in an argument; give --codex the path of codex.exe", program)
	}
	return program, args, nil
}

// nodeFor returns the node that a shim in dir would run: one beside it, or else that on the PATH.
func nodeFor(dir string) string {
	beside, err := filepath.Abs(filepath.Join(dir, "node.exe"))
	if _, missing := os.Stat(beside); err != nil || missing != nil {
		return "node"
	}
	return beside
}
