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
		`"output_tokens":5,"total_tokens":18`:     5,
	} {
		usage, _ := ReadUsage(rawjson.Value(`{"prompt_tokens":10,"completion_tokens_details":{"reasoning_tokens":3},` + counts + `}`))
		if usage.OutputTokens != want {
			t.Errorf("%s gave %d output tokens, want %d", counts, usage.OutputTokens, want)
		}
	}
}

func TestCacheWritesAreSummedByLifetime(t *testing.T) {
	usage, _ := ReadUsage([]byte(`{"input_tokens":9,"output_tokens":1,"input_tokens_details":{"cache_write_tokens_details":{"ttl_30m_tokens":1,"ttl_12h_tokens":2}}}`))
	if got := usage.Plus(usage).InputDetails.CacheWrites; got.Short != 2 || got.Long != 4 {
		t.Errorf("got %+v", got)
	}
}
