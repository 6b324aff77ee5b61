package adapt

import (
	"testing"

	"github.com/statefuld/statefuld/internal/failure"
)

func TestPatternsMatchWholeWords(t *testing.T) {
	for _, words := range []string{
		"ZeroDivisionError: division by zero", "still being provisioned", "bad revision", "modal-http: preempted", "imagery of photons",
		"more information", "ask customer care", "inbound to the host", "effortless", "a stop_k", "rethinking", "the toolkit",
	} {
		words = wordsOf(&failure.Upstream{Message: words})
		for _, a := range table {
			if a.pattern.MatchString(words) || a.faintPattern != nil && a.faintPattern.MatchString(words) {
				t.Errorf("%q matches the pattern of %s", words, a.name)
			}
		}
	}
	for words, rule := range map[string]Rule{
		"no images": TextOnly, "bad image_url": TextOnly, "ImageNotSupported": TextOnly, "supports_vision is off": TextOnly,
		"glm不支持图片input": TextOnly, "not multi-modal": TextOnly, "bad topP": DropField, "no logprobs": DropField,
		"invalid_encrypted_content": OwnReasoningOnly, "rs_12ab is gone": OwnReasoningOnly, "must be alternating": AlternateRoles,
	} {
		if !table[rule].pattern.MatchString(wordsOf(&failure.Upstream{Message: words})) {
			t.Errorf("%q does not match the pattern of %s", words, rule)
		}
	}
}
