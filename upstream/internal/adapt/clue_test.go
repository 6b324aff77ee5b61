package adapt

import (
	"testing"

	"github.com/statefuld/statefuld/internal/failure"
)

func TestCluesMatchWholeWords(t *testing.T) {
	for _, words := range []string{
		"ZeroDivisionError: division by zero", "still being provisioned", "bad revision", "modal-http: preempted", "imagery of photons",
		"more information", "ask customer care", "inbound to the host", "effortless", "a stop_k", "rethinking", "the toolkit",
	} {
		words = wordsOf(&failure.Upstream{Message: words})
		for _, a := range table {
			if a.clue.MatchString(words) || a.faintClue != nil && a.faintClue.MatchString(words) {
				t.Errorf("%q is a clue for %s", words, a.name)
			}
		}
	}
	for words, row := range map[string]Row{
		"no images": TextOnly, "bad image_url": TextOnly, "ImageNotSupported": TextOnly, "supports_vision is off": TextOnly,
		"glm不支持图片input": TextOnly, "not multi-modal": TextOnly, "bad topP": DropField, "no logprobs": DropField,
		"invalid_encrypted_content": OwnReasoningOnly, "rs_12ab is gone": OwnReasoningOnly, "must be alternating": AlternateRoles,
	} {
		if !table[row].clue.MatchString(wordsOf(&failure.Upstream{Message: words})) {
			t.Errorf("%q is no clue for %s", words, row)
		}
	}
}
