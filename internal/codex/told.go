package codex

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/statefuld/statefuld/internal/wire"
)

// losses has the words for each adaptation that leaves out something of the user's. They follow the model's name.
var losses = []struct{ adaptation, words string }{
	{"text_only", "reads only text, so images and other media are left out."},
	{"bad_image", "refused an image, so each image that it refuses is left out."},
	{"fewer_images", "takes only so many images, so the oldest are left out."},
	{"fewer_tools", "takes only so many tools, so some are left out."},
	{wire.OwnCallLimit, "reached statefuld's limit on tool calls in one response, so it was told to answer with what it had."},
}

// These words are in the sentences on who answers, and are how those are found again.
const (
	fallbackAnswers = " is answering as a fallback for "
	fallbackStopped = "The fallback has stopped, and "
)

// Serving is how one answer is made, as far as a user should know.
type Serving struct {
	Asked, Model string // the one that Codex named, and the one that answers
	IsFallback   bool   // Otherwise the two differ only by an alias.
	Adapted      []string
	BadImages    int // how many images the model has refused
}

// Told is what the user of a thread knows. It is read from the thread's own notices, so it
// is the same after a restart or a resume, and at any replica.
type Told struct {
	// texts are those of the notices, from the last that says who answers.
	texts []string
}

// maxTold bounds the texts of a [Told], since a client can write any number of notices.
const maxTold = 16

// With adds the notices among some items.
func (t Told) With(items ...wire.Item) Told {
	for _, item := range items {
		if !isNotice(item.JSON) {
			continue
		}
		switch text := wire.MessageText(item.JSON); {
		case strings.Contains(text, linkIsDown): // It was true only at the time.
		case strings.Contains(text, fallbackAnswers) || strings.Contains(text, fallbackStopped):
			t.texts = []string{text}
		case len(t.texts) == maxTold:
			t.texts = slices.Concat(t.texts[:1], t.texts[2:], []string{text})
		case text != blank:
			t.texts = append(slices.Clip(t.texts), text)
		}
	}
	return t
}

func (t Told) has(words string) bool {
	return slices.ContainsFunc(t.texts, func(text string) bool { return strings.Contains(text, words) })
}

// News returns a sentence for each thing about an answer that the user does not know yet.
func (t Told) News(s Serving) (sentences []string) {
	if !s.IsFallback && len(s.Adapted) == 0 && len(t.texts) == 0 {
		return nil
	}
	model := asCode(s.Model)
	switch who := model + fallbackAnswers + asCode(s.Asked) + "."; {
	case s.IsFallback && !t.has(who):
		sentences, t = append(sentences, who), Told{}
	case !s.IsFallback && t.has(fallbackAnswers):
		sentences, t = append(sentences, fallbackStopped+model+" is answering."), Told{}
	}
	for _, loss := range losses {
		if sentence := model + " " + loss.words; slices.Contains(s.Adapted, loss.adaptation) && !t.has(sentence) {
			sentences = append(sentences, sentence)
		}
	}
	if sentence := fmt.Sprintf("%s has refused %d images in all.", model, s.BadImages); s.BadImages > 1 && !t.has(sentence) {
		sentences = append(sentences, sentence)
	}
	return sentences
}

// asCode writes a model's name so that neither Markdown nor a terminal acts on it.
func asCode(name string) string {
	return fmt.Sprintf("`%.100s`", strings.Map(func(r rune) rune {
		if r == '`' || !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, name))
}

// Told returns what the user has been told, up to the end of a context whose notices have been found.
func (p Policy) Told(context []wire.Item, found Notices) (told Told) {
	if !p.speaks {
		return told
	}
	told = p.threads.toldBeforeSummary(p.key)
	for _, position := range found.positions {
		told = told.With(context[position])
	}
	return told
}

// CarryOverSummary is for a turn whose summary will replace the thread's history, and the notices with it.
func (p Policy) CarryOverSummary(told Told) {
	if p.speaks && p.Thread != "" && len(told.texts) > 0 {
		p.threads.keepTold(p.key, told)
	}
}
