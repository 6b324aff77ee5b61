package messages

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

const pdfType = "application/pdf"

var imageTypes = []string{"image/jpeg", "image/png", "image/gif", "image/webp"}

func (d dialect) Media(part rawjson.Value) (rawjson.Value, error) {
	switch partType := part.Get("type").Str(); {
	case partType == "input_image" && !part.Get("image_url").Blank():
		return d.image(part.Get("image_url", "url").Or(part.Get("image_url")))
	case partType == "input_file" && !d.has(profile.Documents):
		return nil, errors.New("has an input_file, which this upstream's Messages API cannot take")
	case partType == "input_file" && !part.Get("file_data").Blank():
		return file(readInline(part.Get("file_data").Text()), part.Get("filename").Str())
	case partType == "input_file" && !part.Get("file_url").Blank():
		return document(typed("url", rawjson.Field("url", part.Get("file_url"))), part.Get("filename").Str()), nil
	case partType == "input_audio":
		return nil, errors.New("has an input_audio, and the Messages API takes no sound")
	default:
		return nil, fmt.Errorf("has an %s by id, which the Messages API cannot take; send its data or its URL", partType)
	}
}

func (d dialect) image(url rawjson.Value) (rawjson.Value, error) {
	text := url.Text()
	if !isDataURL(text) {
		if !d.has(profile.ImageURLs) {
			return nil, errors.New("has an input_image by URL, which this upstream's Messages API cannot take; send its data")
		}
		return typed("image", rawjson.Field("source", typed("url", rawjson.Field("url", url)))), nil
	}
	content := readInline(text)
	if !content.isImage() {
		return nil, fmt.Errorf("has an input_image of type %.64q, and the Messages API takes only JPEG, PNG, GIF and WebP in base64", content.mediaType)
	}
	return typed("image", rawjson.Field("source", content.source())), nil
}

// file spells a file by what it holds: a PDF, an image or text.
func file(content inline, name string) (rawjson.Value, error) {
	switch {
	case content.mediaType == pdfType:
		return document(content.source(), name), nil
	case content.isImage():
		return typed("image", rawjson.Field("source", content.source())), nil
	}
	text, err := base64.StdEncoding.AppendDecode(nil, content.data)
	if err != nil || len(text) == 0 || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, fmt.Errorf("has an input_file of type %.64q, and the Messages API takes only PDFs, images and UTF-8 text in base64", content.mediaType)
	}
	return document(typed("text", rawjson.Text("media_type", "text/plain"), rawjson.Field("data", rawjson.Quote(text))), name), nil
}

func document(source rawjson.Value, name string) rawjson.Value {
	return typed("document", rawjson.Field("source", source), optionalText("title", name))
}

// inline is a file whose content is in the request.
type inline struct {
	mediaType string
	data      []byte // in base64
}

func isDataURL(text []byte) bool {
	const scheme = "data:"
	return len(text) >= len(scheme) && bytes.EqualFold(text[:len(scheme)], []byte(scheme))
}

// readInline reads a data URL, or bare base64. Clients often label every image
// alike, and the API refuses a wrong label, so the content's first bytes overrule it.
func readInline(text []byte) inline {
	content := inline{data: text}
	if isDataURL(text) {
		label, data, _ := bytes.Cut(text[len("data:"):], []byte(","))
		mediaType, _, _ := strings.Cut(strings.ToLower(string(label)), ";")
		content = inline{mediaType: mediaType, data: data}
	}
	if bytes.IndexByte(content.data, '\n') >= 0 { // Many tools wrap base64 in lines.
		content.data = bytes.Join(bytes.Fields(content.data), nil)
	}
	const enoughToTell = 32
	start, _ := base64.StdEncoding.AppendDecode(nil, content.data[:min(len(content.data), enoughToTell)]) // Bad data matches no type.
	if found := http.DetectContentType(start); found == pdfType || slices.Contains(imageTypes, found) {
		content.mediaType = found
	}
	return content
}

func (c inline) isImage() bool { return slices.Contains(imageTypes, c.mediaType) }

func (c inline) source() rawjson.Value {
	return typed("base64", rawjson.Text("media_type", c.mediaType), rawjson.Field("data", rawjson.Quote(c.data)))
}
