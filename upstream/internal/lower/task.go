package lower

import (
	"regexp"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// ciphertext matches a Fernet token, which is what OpenAI writes, or any long run of base64.
var ciphertext = regexp.MustCompile(`^(gAAAA[\w+/=-]*|[\w+/=-]{64,})$`)

// withReadableTask returns an agent's message with its plain text in text parts. Codex files a sub-agent's task
// as encrypted_content whoever wrote it, but only OpenAI's models encrypt it, and OpenAI fails on any other's.
func withReadableTask(message rawjson.Value) rawjson.Value {
	parts, isChanged := slices.Collect(message.Get("content").Elements()), false
	for i, part := range parts {
		task := part.Get("encrypted_content")
		if part.Get("type").Str() == "encrypted_content" && task.Kind() == '"' && !ciphertext.Match(task.Text()) {
			parts[i], isChanged = rawjson.Object{rawjson.Text("type", "input_text"), rawjson.Field("text", task)}.Raw(), true
		}
	}
	if !isChanged {
		return message
	}
	return message.Object().With(rawjson.Field("content", rawjson.Array(parts...))).Raw()
}
