package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 64 << 20

// lineEnds turns those of Windows and of the old Mac OS into plain ones.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadText returns a text file as UTF-8 whose lines end in LF, also if it was saved
// with CRLF, CR, a byte order mark or as UTF-16. Its errors leave out the path,
// which could be a key that was typed in the wrong place.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	return readText(file, maxFileSize>>20)
}

func readText(r io.Reader, maxMiB int) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), int64(maxMiB)<<20+1))
	if len(text) > maxMiB<<20 {
		return nil, fmt.Errorf("the file is larger than %d MiB", maxMiB)
	}
	return []byte(lineEnds.Replace(string(text))), withoutPath(err)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
