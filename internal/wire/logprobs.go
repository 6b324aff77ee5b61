package wire

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Logprobs are the log probabilities of some tokens, each a JSON object.
type Logprobs []rawjson.Value

// unlikely is OpenAI's log probability for a token that has next to none. JSON has no
// minus infinity, so other servers write null.
var unlikely = rawjson.Value("-9999")

// ReadLogprobs copies a list of either API, and gives each entry the fields that the SDKs require.
func ReadLogprobs(list rawjson.Value) (logprobs Logprobs) {
	for entry := range list.Elements() {
		if entry.Kind() != '{' {
			continue
		}
		var top []rawjson.Value
		for other := range entry.Get("top_logprobs").Elements() {
			top = append(top, readToken(other).Raw())
		}
		whole := readToken(entry).With(rawjson.Field("top_logprobs", rawjson.Array(top...))).Raw()
		logprobs = append(logprobs, rawjson.ValidUTF8(whole.OneLine()))
	}
	return logprobs
}

func readToken(entry rawjson.Value) rawjson.Object {
	token, logprob, spelling := entry.Get("token").Text(), entry.Get("logprob"), entry.Get("bytes")
	if logprob.Kind() != '0' {
		logprob = unlikely
	}
	switch spelling.Kind() {
	case '[':
	case 0: // The events of the Responses API leave the bytes out, but its parts have them.
		numbers := make([]rawjson.Value, len(token))
		for i, b := range token {
			numbers[i] = rawjson.Int(int(b))
		}
		spelling = rawjson.Array(numbers...)
	default: // Chat has null for a token that stands for no bytes.
		spelling = rawjson.Value("[]")
	}
	return entry.Object().With(rawjson.Field("token", rawjson.Quote(token)), rawjson.Field("logprob", logprob), rawjson.Field("bytes", spelling))
}

// From returns the entries from the token in which an answer starts, and so
// leaves out those of a thought before it. If the tokens do not spell the answer, it returns all.
func (l Logprobs) From(answer []byte) Logprobs {
	var text []byte
	ends := make([]int, len(l))
	for i, entry := range l {
		text = appendToken(text, entry)
		ends[i] = len(text)
	}
	start := bytes.LastIndex(text, answer)
	for i, end := range ends {
		if end > start {
			return l[i:]
		}
	}
	return nil
}

// appendToken prefers a token's bytes to its text, because they can be half a character.
func appendToken(text []byte, entry rawjson.Value) []byte {
	spelling := entry.Get("bytes")
	if spelling.Blank() {
		return append(text, entry.Get("token").Text()...)
	}
	for number := range spelling.Elements() {
		text = append(text, byte(number.Count()&0xff))
	}
	return text
}

// Size returns the bytes that the entries take.
func (l Logprobs) Size() (size int64) {
	for _, entry := range l {
		size += int64(len(entry))
	}
	return size
}
