package wire

import (
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func TestCachedTokensByEachVendorsName(t *testing.T) {
	for _, member := range []string{
		`"prompt_tokens_details":{"cached_tokens":7}`, `"prompt_cache_hit_tokens":7`, `"cached_tokens":7`,
		`"num_cached_tokens":7`, `"prompt_tokens_details":{"cached_tokens":0},"num_cached_tokens":7`,
	} {
		usage, _ := ReadUsage(rawjson.Value(`{"prompt_tokens":10,"completion_tokens":2,` + member + `}`))
		if got := usage.InputDetails.CachedTokens; got != 7 {
			t.Errorf("%s gave %d cached tokens", member, got)
		}
	}
}

func TestOutputCountsReasoningOnce(t *testing.T) {
	for counts, want := range map[string]int{
		`"completion_tokens":5,"total_tokens":18`: 8, // as xAI counts
		`"completion_tokens":5,"total_tokens":15`: 5,
		`"completion_tokens":5`:                   5,
		`"output_tokens":5,"total_tokens":18`:     8,
	} {
		usage, _ := ReadUsage(rawjson.Value(`{"prompt_tokens":10,"completion_tokens_details":{"reasoning_tokens":3},` + counts + `}`))
		if usage.OutputTokens != want {
			t.Errorf("%s gave %d output tokens, want %d", counts, usage.OutputTokens, want)
		}
	}
}

func TestWhatOnlyTheTotalHasIsCountedOnce(t *testing.T) {
	// The counts are input, cached, written, output, reasoning and total.
	for members, want := range map[string][6]int{
		`"total_tokens":5120`:                                                              {100, 0, 0, 5020, 5000, 5120},
		`"total_tokens":90`:                                                                {100, 0, 0, 20, 0, 120},
		`"total_tokens":5120,"reasoning_tokens":5000`:                                      {100, 0, 0, 5020, 5000, 5120},
		`"total_tokens":5120,"reasoning_tokens":4990`:                                      {100, 0, 0, 5020, 5000, 5120},
		`"total_tokens":5120,"cached_tokens":80`:                                           {100, 80, 0, 5020, 5000, 5120},
		`"total_tokens":200,"cached_tokens":80`:                                            {180, 80, 0, 20, 0, 200},
		`"total_tokens":200,"cached_tokens":80,"reasoning_tokens":80`:                      {100, 80, 0, 100, 80, 200},
		`"total_tokens":230,"cached_tokens":80,"reasoning_tokens":30`:                      {180, 80, 0, 50, 30, 230},
		`"total_tokens":5120,"cached_tokens":4000`:                                         {4100, 4000, 0, 1020, 1000, 5120},
		`"total_tokens":170,"cache_read_input_tokens":40,"cache_creation_input_tokens":10`: {150, 40, 10, 20, 0, 170},
		`"total_tokens":130,"cached_tokens":40,"cache_creation_input_tokens":10`:           {110, 40, 10, 20, 0, 130},
	} {
		for _, counts := range []string{`{"prompt_tokens":100,"completion_tokens":20,`, `{"input_tokens":100,"output_tokens":20,`} {
			u, _ := ReadUsage(rawjson.Value(counts + members + `}`))
			got := [6]int{u.InputTokens, u.InputDetails.CachedTokens, u.InputDetails.CacheWriteTokens, u.OutputTokens, u.OutputDetails.ReasoningTokens, u.TotalTokens}
			if got != want {
				t.Errorf("%s%s} gave %v, want %v", counts, members, got, want)
			}
			// Usage is read again for the ledger, and by the near side of a link.
			if again, _ := ReadUsage(rawjson.Marshal(u)); *again != *u {
				t.Errorf("%+v became %+v", u, again)
			}
		}
	}
}

func TestCacheWritesAreSummedByLifetime(t *testing.T) {
	usage, _ := ReadUsage([]byte(`{"input_tokens":9,"output_tokens":1,"input_tokens_details":{"cache_write_tokens_details":{"ttl_30m_tokens":1,"ttl_12h_tokens":2}}}`))
	if got := usage.Plus(usage).InputDetails.CacheWrites; got.Short != 2 || got.Long != 4 {
		t.Errorf("got %+v", got)
	}
}
