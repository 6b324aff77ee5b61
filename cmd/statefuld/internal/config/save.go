package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/statefuld/statefuld/internal/disk"
)

// A Draft is a config file that is being changed. Nothing is written before [Draft.Save].
type Draft struct {
	path     string
	original []byte // as it was on the disk
	encoding encoding.Encoding
	text     string
	doc      *document
	keys     map[string]string // to write, by the path of their file
}

// markedEncodings are by their byte order marks, with which Windows editors start a file.
var markedEncodings = map[string]encoding.Encoding{
	"\xef\xbb\xbf": unicode.UTF8BOM,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

func encodingOf(content []byte) encoding.Encoding {
	for mark, marked := range markedEncodings {
		if bytes.HasPrefix(content, []byte(mark)) {
			return marked
		}
	}
	return encoding.Nop
}

// OpenDraft reads a config file, which need not exist. It refuses one that is malformed.
func OpenDraft(path string) (*Draft, error) {
	d := &Draft{path: path, encoding: encoding.Nop, doc: &document{}, keys: map[string]string{}}
	doc, err := decode(path)
	if errors.Is(err, fs.ErrNotExist) {
		return d, nil
	} else if err != nil {
		return nil, err
	}
	if d.original, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	d.doc, d.encoding = doc, encodingOf(d.original)
	d.text, err = d.encoding.NewDecoder().String(string(d.original))
	return d, err
}

// Save writes the key files and then the config file. All are written under other names
// first, so a full disk or a folder that is read-only changes nothing.
func (d *Draft) Save() error {
	content, err := d.encoding.NewEncoder().Bytes([]byte(d.text))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(d.path), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(filepath.Dir(d.path), ".init.lock"))
	if isOurs, err := lock.TryLock(); !isOurs {
		return cmp.Or(err, errors.New("another statefuld init is saving; run this one again"))
	}
	defer lock.Close()
	if now, _ := os.ReadFile(d.path); !bytes.Equal(now, d.original) { // A file that is missing reads as empty.
		return fmt.Errorf("%s has changed meanwhile; run statefuld init again", d.path)
	}

	var files disk.Drafts
	defer files.Discard()
	for path, key := range d.keys {
		if _, err := files.Add(path, []byte(key+"\n"), 0o600); err != nil {
			return err
		}
	}
	if !bytes.Equal(content, d.original) {
		if _, err := files.Add(d.path, content, disk.ModeOf(d.path)); err != nil {
			return err
		}
	}
	return files.Commit()
}
