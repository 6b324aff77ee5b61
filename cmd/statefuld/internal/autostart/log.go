package autostart

import (
	"os"
	"strings"

	"github.com/statefuld/statefuld/internal/disk"
)

// A Log is the path of the service's log. The service runs for months, so a write
// sets the file aside once it has grown large, in place of the one before.
type Log string

func (l Log) Write(line []byte) (int, error) {
	f, err := disk.OpenLog(string(l))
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
