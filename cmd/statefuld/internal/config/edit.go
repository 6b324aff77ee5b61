package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// This file changes the text of a config file in place, so that the user's comments and layout stay.

// A table is the one with a name, or the one at an index among those with that name.
type table struct {
	name  string
	index int
}

// addTable adds a table at the end. The settings are pairs of a key and its text, and empty ones are left out.
func (d *Draft) addTable(header string, settings ...string) error {
	lines := []string{header}
	for pair := range slices.Chunk(settings, 2) {
		if pair[1] != "" {
			lines = append(lines, pair[0]+" = "+quoted(pair[1]))
		}
	}
	text, end := d.text, d.lineEnd()
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += end
	}
	if text != "" {
		text += end
	}
	return d.replaceText(text + strings.Join(lines, end) + end)
}

// set changes a table, by pairs of a key and its text. An empty text turns the key's line into a comment.
func (d *Draft) set(at table, settings ...string) error {
	for pair := range slices.Chunk(settings, 2) {
		key, value, text := pair[0], pair[1], d.text
		switch spot := locate(text, at, key); {
		case spot.body == 0:
			return fmt.Errorf("%s: %s is written inline, so change its %s by hand", d.path, at.name, key)
		case spot.key == 0 && value == "":
		case spot.key == 0:
			text = text[:spot.body] + key + " = " + quoted(value) + d.lineEnd() + text[spot.body:]
		case value == "":
			text = text[:spot.key] + "# " + text[spot.key:]
		default:
			text = text[:spot.value.Offset] + quoted(value) + text[spot.value.Offset+spot.value.Length:]
		}
		if err := d.replaceText(text); err != nil {
			return err
		}
	}
	return nil
}

// A spot has offsets in the text. Zero stands for a part that is not there.
type spot struct {
	body  int // the line after the table's header
	key   int
	value unstable.Range
}

func locate(text string, at table, key string) (found spot) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	isInside, seen := false, 0
	for parser.NextExpression() {
		expression := parser.Expression()
		path := expression.Key()
		path.Next()
		name, offset := string(path.Node().Data), int(path.Node().Raw.Offset)
		if expression.Kind == unstable.KeyValue {
			if isInside && name == key {
				found.key, found.value = offset, expression.Value().Raw
			}
			continue
		}
		if isInside = name == at.name && path.IsLast(); !isInside {
			continue
		}
		seen++
		if isInside = seen == at.index+1; isInside {
			rest, _, _ := strings.Cut(text[offset:], "\n")
			found.body = min(offset+len(rest)+1, len(text))
		}
	}
	return found
}

// replaceText takes a new text only if it is still a config file.
func (d *Draft) replaceText(text string) error {
	doc, err := decodeText(d.path, []byte(lineEnds.Replace(text)))
	if err != nil {
		return fmt.Errorf("the change would spoil the file, so make it by hand: %w", err)
	}
	d.text, d.doc = text, doc
	return nil
}

func (d *Draft) lineEnd() string {
	if strings.Contains(d.text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// quoted relies on TOML's strings having all the escapes that we write for JSON.
func quoted(text string) string { return string(rawjson.Quote(text)) }
