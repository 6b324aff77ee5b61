package failure

import (
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/wire"
)

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		status      int
		body        string
		code, words string
	}{
		{400, `{"error":{"message":"Your input exceeds the context window of this model."}}`, wire.CodeOverflow, "Your input"},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"maximum context length is 8192"}}}`, wire.CodeOverflow, "8192"},
		{400, `{"object":"error","message":"The input (9 tokens) is longer than the model's context length (8 tokens)."}`, wire.CodeOverflow, "9 tokens"},
		{400, `{"error":{"code":"1261","message":"提示词过长"}}`, wire.CodeOverflow, "提示词过长"},
		{400, `{"error":{"message":"Invalid request: Your request exceeded model token limit: 262144"}}`, wire.CodeOverflow, "262144"},
		{0, `{"base_resp":{"status_code":2013,"status_msg":"context window exceeds limit"}}`, wire.CodeOverflow, "context window"},
		{400, `{"code":"InvalidParameter","message":"Range of input length should be [1, 30720]"}`, wire.CodeOverflow, "30720"},
		{500, `{"error":"prompt too long; exceeded max context length by 4 tokens"}`, wire.CodeOverflow, "4 tokens"},
		{400, `{"error":{"code":"model_max_prompt_tokens_exceeded","message":"no"}}`, wire.CodeOverflow, "no"},
		{400, `[{"error":{"code":400,"message":"The input token count (1200000) exceeds the maximum number allowed"}}]`, wire.CodeOverflow, "1200000"},
		{400, `{"code":"Client error","error":"This model's maximum prompt length is 131072"}`, wire.CodeOverflow, "131072"},
		{400, `{"type":"error","error":{"message":"prompt is too long: 210000 tokens"}}`, wire.CodeOverflow, "210000"},
		{400, `litellm.ContextWindowExceededError: too much`, wire.CodeOverflow, "too much"},
		{429, `{"error":{"message":"maximum context length per minute"}}`, wire.CodeRateLimit, "per minute"},
		{413, `{"error":{"code":"rate_limit_exceeded","message":"Request too large on tokens per minute (TPM)"}}`, wire.CodeRateLimit, "TPM"},
		{0, `{"error":{"code":429,"message":"slow down"}}`, wire.CodeRateLimit, "slow down"},
		{402, `{"error":{"message":"Insufficient Balance"}}`, wire.CodeQuota, "Balance"},
		{400, `{"error":"Bad Request","message":"the real reason"}`, wire.CodeUpstream, "the real reason"},
		{422, `{"detail":[{"loc":["body","x"],"msg":"field required"}]}`, wire.CodeUpstream, `field required at ["body","x"]`},
		{502, `<html><style>p{}</style><h1>Bad  Gateway</h1></html>`, wire.CodeUpstream, "Bad Gateway"},
		{500, `{"reason":"odd shape"}`, wire.CodeUpstream, "odd shape"},
		{503, ``, wire.CodeUpstream, "Service Unavailable"},
	} {
		if e := Read(c.status, []byte(c.body)).ForClient(); e.Code != c.code || !strings.Contains(e.Message, c.words) || e.Status < 400 {
			t.Errorf("%s: got %d %s %q", c.body, e.Status, e.Code, e.Message)
		}
	}
}
