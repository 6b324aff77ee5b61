package autostart

import (
	"os"
	"path/filepath"
	"strings"
)

const maxLogSize = 8 << 20

// A Log is the path of the service's log. The service runs for months, so a write
// sets the file aside once it has grown large, in place of the one before.
type Log string

func (l Log) Write(line []byte) (int, error) {
	path := string(l)
	if info, err := os.Stat(path); err != nil {
		_ = os.MkdirAll(filepath.Dir(path), 0o700) // Opening the file reports a failure.
	} else if info.Size() >= maxLogSize {
		_ = os.Rename(path, path+".old") // Windows refuses while someone reads it, and a later write will do it.
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.Write(line)
}

func lastLine(path string) string {
	content, _ := os.ReadFile(path) // There is none before the first start.
	text := strings.TrimSpace(string(content))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
