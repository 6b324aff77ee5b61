package lower

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// addText adds a JSON string, unless it is empty: some upstreams refuse empty messages.
func (p *piece) addText(text rawjson.Value) {
	if escaped := text.Escaped(); len(escaped) > 0 {
		p.Parts = append(p.Parts, Part{Text: escaped})
	}
}

// readText adds the text of a message or an output, if the API takes it.
func (l *Lowerer) readText(p *piece, text rawjson.Value) {
	if !l.accepts.Demands.VisibleText || IsVisible(text) {
		p.addText(text)
	}
}

// IsVisible reports whether a JSON string holds more than white space.
func IsVisible(text rawjson.Value) bool {
	escaped := text.Escaped()
	if len(escaped) > 0 && escaped[0] > ' ' && escaped[0] < utf8.RuneSelf && escaped[0] != '\\' {
		return true // Most text shows it in its first byte, and need not be decoded.
	}
	return len(bytes.TrimSpace(text.Text())) > 0
}

// addJSON adds a value for the model to read as it is.
func (p *piece) addJSON(value rawjson.Value) {
	p.addText(rawjson.Quote(value))
	p.copied += len(value)
}

// readContent reads a message's content or a tool's output.
func (l *Lowerer) readContent(p *piece, content rawjson.Value) error {
	switch content.Kind() {
	case '"':
		l.readText(p, content)
	case '[':
		for raw := range content.Elements() {
			if err := l.readPart(p, raw); err != nil {
				return err
			}
		}
	case 0, 'n':
	default:
		p.addJSON(content)
	}
	return nil
}

func (l *Lowerer) readPart(p *piece, raw rawjson.Value) error {
	switch partType := raw.Get("type").Str(); partType {
	case "refusal", "encrypted_content": // Codex sends a sub-agent's task as plain text in such a part.
		l.readText(p, raw.Get(partType))
	case "input_image", "input_file", "input_audio":
		media, err := l.dialect.Media(raw)
		if err != nil {
			return err
		}
		p.Parts = append(p.Parts, Part{Media: media})
		p.copied += len(media)
	default:
		text := raw.Get("text").Or(raw)
		if text.Kind() != '"' {
			return fmt.Errorf("has a content part of type %.64q", partType)
		}
		l.readText(p, text)
	}
	return nil
}
