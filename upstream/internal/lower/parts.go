package lower

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Separators of texts, as they are written inside a JSON string.
const (
	Newline   = `\n`
	Paragraph = `\n\n`
)

// Part is either text or media.
type Part struct {
	Text  []byte        // the inside of a JSON string, still escaped
	Media rawjson.Value // a whole content part, in the upstream's API
}

// Parts is the content of a message.
type Parts []Part

func (p Part) isMedia() bool { return p.Media != nil }

// HasMedia reports whether any part is media.
func (ps Parts) HasMedia() bool { return slices.ContainsFunc(ps, Part.isMedia) }

// HasText reports whether any part is text.
func (ps Parts) HasText() bool {
	return slices.ContainsFunc(ps, func(p Part) bool { return !p.isMedia() })
}

// WriteText adds the text parts as the inside of a JSON string.
func (ps Parts) WriteText(b *rawjson.Body, separator string) {
	before := ""
	for _, p := range ps {
		if !p.isMedia() {
			b.Syntax(before)
			b.Raw(p.Text)
			before = separator
		}
	}
}

// WriteString adds the text parts as one JSON string.
func (ps Parts) WriteString(b *rawjson.Body, separator string) {
	b.Syntax(`"`)
	ps.WriteText(b, separator)
	b.Syntax(`"`)
}

// WriteList adds a list of content parts, in which text has the given type.
func (ps Parts) WriteList(b *rawjson.Body, textType string) {
	b.Syntax("[")
	for i, p := range ps {
		if i > 0 {
			b.Syntax(",")
		}
		if p.isMedia() {
			b.Raw(p.Media)
			continue
		}
		b.Syntax(`{"type":"`)
		b.Syntax(textType)
		b.Syntax(`","text":"`)
		b.Raw(p.Text)
		b.Syntax(`"}`)
	}
	b.Syntax("]")
}

// Pick returns the named members of a content part. Those that are null are absent.
func Pick(part rawjson.Value, names ...string) (members rawjson.Object) {
	for _, name := range names {
		members = append(members, rawjson.Field(name, part.Get(name).Or(nil)))
	}
	return members
}

// ImageDetail returns an image's detail. Few servers know Codex's word
// "original", so that becomes the nearest standard one.
func ImageDetail(part rawjson.Value) rawjson.Member {
	if part.Get("detail").Str() == "original" {
		return rawjson.Text("detail", "high")
	}
	return rawjson.Field("detail", part.Get("detail").Or(nil))
}
