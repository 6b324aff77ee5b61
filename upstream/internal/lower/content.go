package lower

import (
	"fmt"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// A part is text or media.
type part struct {
	text  []byte        // the inside of a JSON string, still escaped
	media rawjson.Value // a whole content part of the upstream's API
}

// addText adds a JSON string, unless it is empty: some upstreams refuse empty messages.
func (p *piece) addText(text rawjson.Value) {
	if escaped := text.Escaped(); len(escaped) > 0 {
		p.parts = append(p.parts, part{text: escaped})
	}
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
		p.addText(content)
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
	case "refusal", "encrypted_content": // the latter is a sub-agent's task, in plain text
		p.addText(raw.Get(partType))
	case "input_image", "input_file", "input_audio":
		media, err := l.media(partType, raw)
		if err != nil {
			return err
		}
		p.parts, p.hasMedia, p.copied = append(p.parts, part{media: media}), true, p.copied+len(media)
	default:
		text := raw.Get("text").Or(raw)
		if text.Kind() != '"' {
			return fmt.Errorf("has a content part of type %.64q", partType)
		}
		p.addText(text)
	}
	return nil
}

// media spells an image, a file or a sound in the upstream's API.
func (l *Lowerer) media(partType string, raw rawjson.Value) (rawjson.Value, error) {
	pick := func(names ...string) (o rawjson.Object) {
		for _, name := range names {
			o = append(o, rawjson.Field(name, raw.Get(name).Or(nil)))
		}
		return o
	}
	detail := rawjson.Field("detail", raw.Get("detail").Or(nil))
	if detail.Value.Str() == "original" { // Codex's word, which few servers know
		detail.Value = rawjson.Quote("high")
	}
	var chatType string
	var chatValue rawjson.Object
	switch url := raw.Get("image_url"); {
	case !l.Chat:
		return append(pick("type", "image_url", "file_id", "file_url", "file_data", "filename", "input_audio"), detail).Raw(), nil
	case partType == "input_image" && !url.Blank():
		chatType, chatValue = "image_url", rawjson.Object{rawjson.Field("url", url.Get("url").Or(url)), detail}
	case partType == "input_file" && raw.Get("file_url").Blank():
		chatType, chatValue = "file", pick("file_id", "file_data", "filename")
	case partType == "input_audio" && raw.Get(partType).Kind() == '{':
		chatType, chatValue = partType, raw.Get(partType).Object()
	default:
		return nil, fmt.Errorf("has an %s by reference, which Chat Completions cannot take; send its data", partType)
	}
	return rawjson.Object{rawjson.Text("type", chatType), rawjson.Field(chatType, chatValue.Raw())}.Raw(), nil
}
