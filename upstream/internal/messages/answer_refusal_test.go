package messages

import (
	"strings"
	"testing"
)

func TestARefusalIsExplained(t *testing.T) {
	const stop = `{'type':'message_delta','delta':{'stop_reason':'refusal','stop_details':{'category':'cyber','explanation':'WHY'}}}`
	for steps, want := range map[string]string{
		stop:                                   "WHY",
		"0 text so far|" + stop + "|=end_turn": "WHY",
		strings.Replace(stop, "'WHY'", "null", 1):                                                      "The provider refused this request under its policy on cyber.",
		`{'type':'message','content':[],'stop_reason':'refusal','stop_details':{'explanation':'WHY'}}`: "WHY",
	} {
		turn, _ := translateAnswer(script(steps)...)
		response := turn.Last().Get("response")
		if !strings.Contains(string(response.Get("output")), `"refusal":"`+want+`"`) || response.Get("incomplete_details", "reason").Str() != "content_filter" {
			t.Errorf("%s: got %s", steps, response)
		}
	}
}
