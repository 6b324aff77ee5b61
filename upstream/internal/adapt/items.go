package adapt

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Item rewrites the item at a position of the context. It returns nil for one that
// is left out, and the very same bytes for one that stays as it is.
func (r *Rewriter) Item(item rawjson.Value, position int) rawjson.Value {
	if r.set.leavesOutItems() && r.isUnwelcome(item, position) && r.Use(OwnReasoningOnly) {
		return nil
	}
	if r.Applies(TextOnly) {
		item = r.withoutMedia(item)
	} else if r.Applies(BadImage) || r.Applies(FewerImages) {
		item = r.withoutImages(item, position)
	}
	if r.Applies(NoBlankText) {
		item = r.withoutBlankText(item)
	}
	return item
}

// contentOf returns the member that holds a message's content or a tool's output.
// Its value is absent for any other item.
func contentOf(item rawjson.Value) rawjson.Member {
	switch wire.HeaderOf(item).Type {
	case wire.Message, wire.AgentMessage:
		return rawjson.Field("content", item.Get("content"))
	case wire.FunctionCallOutput, wire.CustomCallOutput:
		return rawjson.Field("output", item.Get("output"))
	}
	return rawjson.Member{}
}

// mediaNouns names, for the model, each type of content part that is not text.
var mediaNouns = map[string]string{"input_image": "An image", "input_file": "A file", "input_audio": "A recording"}

func isMedia(part rawjson.Value) bool { return mediaNouns[part.Get("type").Str()] != "" }

func lastItemBringsMedia(s Situation, _ Step) bool {
	return slices.ContainsFunc(slices.Collect(contentOf(s.LastItem).Value.Elements()), isMedia)
}

// withoutMedia puts a note in the place of each image, file and sound.
func (r *Rewriter) withoutMedia(item rawjson.Value) rawjson.Value {
	return withNotes(item, func(_ int, part rawjson.Value) string {
		if !isMedia(part) || !r.Use(TextOnly) {
			return ""
		}
		return "[" + mediaNouns[part.Get("type").Str()] + " was left out here, because this model cannot take it.]"
	})
}

// withNotes replaces each content part of an item for which noteFor returns a text.
func withNotes(item rawjson.Value, noteFor func(index int, part rawjson.Value) string) rawjson.Value {
	content := contentOf(item)
	parts, isChanged := slices.Collect(content.Value.Elements()), false
	for i, part := range parts {
		if note := noteFor(i, part); note != "" {
			parts[i], isChanged = rawjson.Object{rawjson.Text("type", "input_text"), rawjson.Text("text", note)}.Raw(), true
		}
	}
	if !isChanged {
		return item
	}
	return item.Object().With(rawjson.Field(content.Name, rawjson.Array(parts...))).Raw()
}

// isBlank reports whether a content part, or a string, is text with nothing to read.
func isBlank(part rawjson.Value) bool {
	text := part.Get("text").Or(part)
	return text.Kind() == '"' && len(bytes.TrimSpace(text.Text())) == 0
}

// NoOutput is what the model reads in place of a tool's blank output.
const NoOutput = "(no output)"

// withoutBlankText leaves out blank parts. If that is all there was, it leaves out
// a message, and gives a tool's output a note, since a call needs its output.
func (r *Rewriter) withoutBlankText(item rawjson.Value) rawjson.Value {
	content := contentOf(item)
	parts := slices.Collect(content.Value.Elements())
	kept := slices.DeleteFunc(slices.Clone(parts), isBlank)
	nothingLeft := content.Value.Blank() || isBlank(content.Value) || len(parts) > 0 && len(kept) == 0
	switch {
	case content.Name == "" || !nothingLeft && len(kept) == len(parts) || !r.Use(NoBlankText):
		return item
	case !nothingLeft:
		content.Value = rawjson.Array(kept...)
	case content.Name == "output":
		content.Value = rawjson.Quote(NoOutput)
	default:
		return nil
	}
	return item.Object().With(content).Raw()
}

var shortID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)

// ShortensCallID reports whether a call id must be replaced by [HashedCallID].
func (r *Rewriter) ShortensCallID(id string) bool {
	return r.Applies(ShortCallIDs) && !shortID.MatchString(id) && r.Use(ShortCallIDs)
}

// HashedCallID returns nine letters and digits, which every server takes, to stand
// for a call id. repeat counts the earlier calls that had the same id.
func HashedCallID(id string, repeat int) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", repeat, id))
	short := sum[:9]
	for i, b := range short {
		short[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(short)
}
