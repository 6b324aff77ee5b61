package adapt

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"regexp"
	"slices"
	"strconv"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// This file leaves out some of a context's images, where text_only would leave out all.

const (
	imageWords = `(image|picture|photo|screenshot|img|data.ur[il]|multi.?modal file)`
	flawWords  = `(dimension|pixel|px|resolution|width|height|aspect.ratio|size|too.(large|big|small|tall|wide|long)|[mk]i?b|byte|format|mime|media.?type|` +
		`base64|corrupt\w*|malformed|damaged|truncated|animated|jpe?g|png|gif|webp|bmp|svg|tiff|heic|safety|policy|moderation|inappropriate)`

	unfitNote   = "[An image was left out here, because the provider refused its size or its format.]"
	surplusNote = "[An older image was left out here, because the provider takes only so many.]"
)

// An image is a content part of the context.
type image struct {
	place
	source rawjson.Value // its URL, its data or its file's id
}

// A place is the position of an item in the context, and of a part in that item.
type place struct{ item, part int }

func (p place) isBefore(other place) bool {
	return p.item < other.item || p.item == other.item && p.part < other.part
}

var imageSeed = maphash.MakeSeed()

// digest knows an image wherever it is, even once the history has been compacted. It is never zero.
func (i image) digest() uint64 { return maphash.Bytes(imageSeed, i.source) | 1 }

func imagesOf(item rawjson.Value, position int) (images []image) {
	for i, part := range slices.Collect(contentOf(item).Value.Elements()) {
		if part.Get("type").Str() == "input_image" {
			url := part.Get("image_url")
			images = append(images, image{place{position, i}, url.Get("url").Or(url).Or(part.Get("file_id"))})
		}
	}
	return images
}

func (s Set) findsBad(i image) bool {
	if !s.Rules().Has(BadImage) {
		return false
	}
	digest := i.digest()
	return slices.ContainsFunc(s, func(step Step) bool { return step.Image == digest })
}

// BadImagesIn returns how many of a context's images the provider has refused.
func (s Set) BadImagesIn(context []wire.Item) (count int) {
	for position, item := range context {
		count += len(slices.DeleteFunc(imagesOf(item.JSON, position), func(i image) bool { return !s.findsBad(i) }))
	}
	return count
}

// imagesSent returns the images of a context that the set leaves in, oldest first.
//
// Whenever they pass the bound of fewer_images, half of it is cleared, so the start of
// the context stays the same for many turns. That depends on nothing that comes later.
// Images that the model has not answered yet stay, as far as the bound allows.
func (s Set) imagesSent(context []wire.Item) (sent []image) {
	most, unanswered := s.Most(FewerImages), 0
	endBatch := func() {
		if most > 0 && len(sent) > most {
			sent = sent[len(sent)-min(most, max(most/2+1, unanswered)):]
		}
		unanswered = 0
	}
	for position, item := range context {
		if isModels(item) {
			endBatch()
		}
		images := slices.DeleteFunc(imagesOf(item.JSON, position), s.findsBad)
		sent, unanswered = append(sent, images...), unanswered+len(images)
	}
	endBatch()
	return sent
}

// For returns the set as it applies to one context.
func (s Set) For(context []wire.Item) Set {
	if s.Most(FewerImages) == 0 {
		return s
	}
	if sent := s.imagesSent(context); len(sent) > 0 {
		return s.With(Step{Rule: FewerImages, Most: s.Most(FewerImages), firstImage: sent[0].place})
	}
	return s
}

// withoutImages puts a note in the place of each image that is bad, or one too many.
func (r *Rewriter) withoutImages(item rawjson.Value, position int) rawjson.Value {
	notes := map[int]string{}
	for _, i := range imagesOf(item, position) {
		switch {
		case r.set.findsBad(i) && r.Use(BadImage):
			notes[i.part] = unfitNote
		case slices.ContainsFunc(r.set, func(step Step) bool { return i.isBefore(step.firstImage) }) && r.Use(FewerImages):
			notes[i.part] = surplusNote
		}
	}
	return withNotes(item, func(i int, _ rawjson.Value) string { return notes[i] })
}

// Unspellable is the step that leaves out the images which an API has no form for.
var Unspellable = Step{Rule: BadImage}

// WithoutUnspellable applies [Unspellable] to an item. spell is the API's way to write a content part.
func (r *Rewriter) WithoutUnspellable(item rawjson.Value, spell func(part rawjson.Value) (rawjson.Value, error)) rawjson.Value {
	if !slices.Contains(r.set, Unspellable) {
		return item
	}
	return withNotes(item, func(_ int, part rawjson.Value) string {
		if part.Get("type").Str() != "input_image" {
			return ""
		}
		if _, err := spell(part); err != nil && r.Use(BadImage) {
			return unfitNote
		}
		return ""
	})
}

// manyImages is Anthropic's name for a request with more than 20, in which each must be smaller.
var manyImages = anyOf(`many.image request`)

func proposeFewerImages(s Situation, current Set, words string) []Set {
	sent := len(current.imagesSent(s.Context))
	stated := largestBelow(figuresIn(words), sent)
	if stated == 0 && manyImages.MatchString(words) {
		stated = 20
	}
	// In a thread that grows by an image at a time, the last turn's were as many as are taken.
	return atMost(FewerImages, sent, stated, sent-1, sent/4, 1)
}

// proposeBadImages leaves out the image that the refusal names. Otherwise it suspects the
// newest ones in turn, then all but the newest, and then all. Later images are still sent.
func proposeBadImages(s Situation, current Set, words string) (ways []Set) {
	const maxSuspects = 6
	sent := current.imagesSent(s.Context)
	slices.Reverse(sent)
	all := stepsAgainst(sent)
	var certain, named Set
	for _, part := range namedParts(words, s.Sent().Body) {
		steps := stepsAgainst(imagesIn(part, sent))
		if named = named.With(steps...); len(steps) == 1 {
			steps[0].isCertain = true
			certain = certain.With(steps...)
		}
	}
	switch {
	case len(all) == 0:
		return nil
	case s.callsLeft == 1 && !s.mayProbe:
		return []Set{all}
	case len(certain) > 0:
		return []Set{certain}
	}
	suspects := named.With(all...)
	for _, step := range suspects[:min(len(suspects), maxSuspects)] {
		ways = append(ways, Set{step})
	}
	return append(ways, all[1:], all)
}

// takesNoImages says outright that no image would be taken, or speaks of other media.
var takesNoImages = anyOf(`(not|n't)[ _](\w+ )?(support|accept)\w*|unsupported|only support(ed by|s text)|text.only|only.{0,20}\btext|not an? (multi.?modal|vision|vlm)`,
	`unknown variant|must be a string|mmproj|no endpoints|不支持`, `pdf|audio|input_file|file_(data|id|url)`)

// proposeTextOnly first finds out whether some images would do, unless the refusal rules that out. In
// words that no pattern knows, it may have meant that they are too many, or that the newest is bad.
func proposeTextOnly(s Situation, current Set, words string) (ways []Set) {
	if sent := current.imagesSent(s.Context); len(sent) > 1 && s.callsLeft > 1 && !takesNoImages.MatchString(words) {
		answered := len(current.imagesSent(s.Context[:lastAnswerIn(s.Context)]))
		most := cmp.Or(largestBelow([]int{answered}, len(sent)), largestBelow(figuresIn(words), len(sent)), 1)
		ways = append(atMost(FewerImages, len(sent), most), stepsAgainst(sent[len(sent)-1:]))
	}
	return append(ways, Set{{Rule: TextOnly}})
}

// lastAnswerIn returns the position of the model's last item, or 0 if it has none.
func lastAnswerIn(context []wire.Item) int {
	for position, item := range slices.Backward(context) {
		if isModels(item) {
			return position
		}
	}
	return 0
}

func isModels(item wire.Item) bool {
	h := wire.HeaderOf(item.JSON)
	return h.IsCall() || h.Role == "assistant"
}

func stepsAgainst(images []image) (steps Set) {
	for _, i := range images {
		steps = steps.With(Step{Rule: BadImage, Image: i.digest()})
	}
	return steps
}

var (
	// partPath matches "messages.3.content.1" and "input[3].output[1]", or only their first halves.
	partPath = regexp.MustCompile(`\b(?:messages|input)\W{1,3}\d+(?:\W{1,4}(?:content|output)\W{1,3}\d+)*`)
	pathStep = regexp.MustCompile(`([a-z]+)\W+(\d+)`)
)

// namedParts returns what a refusal's paths lead to in the body that was sent.
func namedParts(words string, body *rawjson.Body) (parts []rawjson.Value) {
	const maxPaths = 16
	var whole bytes.Buffer
	for _, path := range partPath.FindAllString(words, maxPaths) {
		if whole.Len() == 0 {
			_, _ = body.Reader().WriteTo(&whole) // A buffer takes all.
		}
		part := rawjson.Value(whole.Bytes())
		for _, step := range pathStep.FindAllStringSubmatch(path, -1) {
			elements := slices.Collect(part.Get(step[1]).Elements())
			part = nil
			if index, err := strconv.Atoi(step[2]); err == nil && index < len(elements) {
				part = elements[index]
			}
		}
		parts = append(parts, part)
	}
	return parts
}

// imagesIn returns those of some images that a part of a body holds.
func imagesIn(named rawjson.Value, images []image) []image {
	return slices.DeleteFunc(slices.Clone(images), func(i image) bool {
		// An API may spell a data URL as its type and its data.
		data := i.source[bytes.IndexByte(i.source, ',')+1:]
		return !bytes.Contains(named, data) && !bytes.Contains(named, bytes.ReplaceAll(data, []byte(`\/`), []byte("/")))
	})
}

func lastItemBringsBadImage(s Situation, step Step) bool {
	return slices.ContainsFunc(imagesOf(s.LastItem, 0), func(i image) bool { return step == Unspellable || i.digest() == step.Image })
}

func lastItemBringsTooMany(s Situation, step Step) bool {
	return len(imagesOf(s.LastItem, 0)) > step.Most
}
