package window

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	bytesPerToken = 4
	// mediaTokens is what an image, a sound or a file is taken to cost. Its bytes
	// say little: a model scales an image down, and a URL stands for any size.
	mediaTokens = 1000
)

// Estimate guesses the tokens that some items cost. It is only ever used to
// decide what to send, and is never shown as a count.
func Estimate(items ...wire.Item) (tokens int) {
	for _, item := range items {
		tokens += estimateItem(item.JSON)
	}
	return tokens
}

// EstimateText guesses the tokens of a text, or of JSON that has no media in it.
func EstimateText(text []byte) int { return TokensIn(len(text)) }

// TokensIn guesses the tokens in so many bytes of text.
func TokensIn(size int) int { return (size + bytesPerToken - 1) / bytesPerToken }

func estimateItem(item rawjson.Value) (tokens int) {
	if calls, _ := seal.OpenCalls(item); calls != nil { // A damaged one is refused before any model reads it.
		for _, call := range calls {
			if !call.IsMCP { // Its own item counts.
				tokens += TokensIn(len(call.Name) + len(call.Arguments) + len(call.Output))
			}
		}
		return tokens
	}
	for name, value := range item.Members() {
		switch string(name) {
		case "id", "status":
		case "encrypted_content":
			// Beside the text that it repeats, it would count twice.
			if item.Get("content").Blank() {
				tokens += EstimateText(value)
			}
		default:
			tokens += estimateValue(value)
		}
	}
	return tokens
}

func estimateValue(value rawjson.Value) (tokens int) {
	if isMedia(value) {
		return mediaTokens
	}
	if value.Kind() != '[' {
		return EstimateText(value)
	}
	for part := range value.Elements() {
		if isMedia(part) {
			tokens += mediaTokens
		} else {
			// A part's logprobs are many times the size of its text, and no model reads them.
			tokens += TokensIn(len(part) - len(part.Get("logprobs")))
		}
	}
	return tokens
}

func isMedia(part rawjson.Value) bool {
	switch part.Get("type").Str() {
	case "input_image", "input_audio", "input_file", "computer_screenshot":
		return true
	}
	return false
}
