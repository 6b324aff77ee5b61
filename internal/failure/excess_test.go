package failure

import "testing"

func TestExcess(t *testing.T) {
	for message, want := range map[string]float64{
		"This model's maximum context length is 8000 tokens. However, you requested 20000 tokens (19000 in the messages, 1000 in the completion).": 2.5,
		"request (10240 tokens) exceeds the available context size (1024 tokens), try increasing it":                                               10,
		"prompt is too long: 300,000 tokens > 200,000 maximum":                                                                                     1.5,
		"The input token count (2000000) exceeds the maximum number of tokens allowed (1000000).":                                                  2,
		"This model's maximum prompt length is 1000 but the request contains 3000 tokens.":                                                         3,
		"Error 400 on 2025-01-01, request 99999999: the maximum context length is 128000 tokens":                                                   0,
		"The maximum context length is 128000 tokens, and you asked for an answer of 4000 tokens.":                                                 0,
		"The prompt has 8000 tokens, but the model is loaded with context length of only 4000 tokens":                                              2,
		"A prompt of 8000 tokens is longer than the maximum model length of 2000":                                                                  4,
		"Your request of 8000 tokens exceeded model token limit: 1000":                                                                             8,
		"Too many tokens: 5000 tokens": 0,
	} {
		if got := (&Upstream{Message: message}).Excess(); got != want {
			t.Errorf("%s: got %v, want %v", message, got, want)
		}
	}
}
