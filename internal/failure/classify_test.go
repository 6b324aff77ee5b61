package failure

import (
	"fmt"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func saying(message string) []byte {
	return fmt.Appendf(nil, `{"error":{"message":%s}}`, rawjson.Quote(message))
}

func expectKind(t *testing.T, want Kind, status int, messages ...string) {
	t.Helper()
	for _, message := range messages {
		if f := Read(status, saying(message)); f.Kind != want {
			t.Errorf("%d %s: got %s, want %s; its own words are %q", status, message, f.Kind, want, f.OwnWords())
		}
	}
}

func TestOverflowWordings(t *testing.T) {
	expectKind(t, Overflow, 400,
		"Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
		"input length and `max_tokens` exceed context limit: 190000 + 20000 > 200000",
		"'max_tokens' is too large: 900. This model's maximum context length is 1000 tokens and your request has 500 input tokens",
		"This endpoint's maximum context length is 8 tokens. However, you requested about 9 tokens (5 of text input, 4 in the output).",
		"The decoder prompt (length 9) is longer than the maximum model length of 8.",
		"Trying to keep the first 9 tokens when context overflows",
		"Context size has been exceeded.",
		"Input is too long for requested model.",
		"Please reduce the length of the messages or completion.",
		"Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000",
		"Input validation error: `inputs` must have less than 4096 tokens.",
		"Invalid 'input': array too long. Expected an array with maximum length 16384",
		"输入内容超过了模型限制",
		"Request body is too large",
		"Prompt exceeds max length",
		"Input length (9 tokens) exceeds the maximum allowed length (8 tokens).",
		"prompt token count of 9 exceeds the limit of 8",
		"The conversation has grown beyond the limit",
		"Total tokens must be less than 8192",
		"too many tokens: size limit exceeded by 11",
		"Token limit exceeded",
		"You have exceeded the token limit of this model",
	)
}

func TestLookAlikesAreNoOverflow(t *testing.T) {
	expectKind(t, Refused, 400,
		"max_tokens is too large: 100000. This model supports at most 16384 completion tokens, whereas you provided 100000.",
		"max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens",
		"Invalid input: max_tokens (99999) exceeds the model's context length",
		"Range of max_tokens should be [1, 8192]",
		"Too many images in request: 30 exceeds the maximum size of 20",
		"Invalid 'tools': array too long. Expected an array with maximum length 128",
		"Invalid 'input[3].call_id': string too long. Expected a string with maximum length 64",
		"messages.0.content.1.image: image exceeds 5 MB maximum size",
		"Invalid request: tool name is too long",
	)
	expectKind(t, Broken, 500, "context deadline exceeded (limit 30s)")
}

func TestQuotedWordsDecideNothing(t *testing.T) {
	for _, words := range []string{"why's my prompt too long?", "context_length_exceeded", "rate limit reached", "insufficient_quota", "overloaded"} {
		for _, form := range []string{
			"Input should be a valid string, input: '%s'", `invalid type: string "%s", expected a list`, "unknown variant `%s`",
			"Cannot read “%s”", "Cannot read ```\n%s\n```", "The model's template rejects '%s", "validation error: '%s' is not a list",
			"Field required [type=missing, input_value={'role': 'us...%s'}, input_type=dict]",
			"[{'type': 'missing', 'msg': 'Field required', 'input': {'message': \"%s\"}}]",
			`Bad body: {"model":"m","messages":[{"type":"text","content":"a ] %s"}]}`,
			`Bad value: '{"error":{"message":"%s"}}'`,
		} {
			expectKind(t, Refused, 400, fmt.Sprintf(form, words))
		}
		for _, form := range []string{`{"detail":[{"msg":"bad","input":%q}]}`, `{"problem":1,"input":%q}`} {
			if f := Read(422, fmt.Appendf(nil, form, words)); f.Kind != Refused {
				t.Errorf("%s: got %s", f.Message, f.Kind)
			}
		}
	}
}

func TestQuotedProvidersStillDecide(t *testing.T) {
	expectKind(t, Overflow, 400,
		`litellm.BadRequestError: Error code: 400 - {'error': {'message': "This model's maximum context length is 8 tokens"}}`,
		`Error code: 400 - {'error': {'message': 'no', 'code': 'context_length_exceeded'}}`,
		`AnthropicException - b'{"type":"error","error":{"message":"prompt is too long"}}'`,
		`upstream said {"error":{"message":"{\"error\":{\"message\":\"prompt is too long\"}}"}}`,
		`Provider error: "prompt is too long"`,
		`The model's window isn't enough: the user's prompt is too long for 'm'`,
	)
}

func TestLimitWordings(t *testing.T) {
	expectKind(t, QuotaSpent, 400,
		"Your credit balance is too low", "You have reached your specified API usage limits.", "Budget has been exceeded!",
		"Your account is in arrears", "You are out of credits", "余额不足")
	expectKind(t, QuotaSpent, 403, "You've reached your usage limit for this billing cycle.")
	expectKind(t, QuotaSpent, 402, "Pay up")
	expectKind(t, QuotaSpent, 429, "Rate limit exceeded: free-models-per-day", "You exceeded your current quota", "Weekly limit hit")
	expectKind(t, RateLimited, 429, "Rate limit on tokens per day (TPD). Try again in 2s", "Quota exceeded for tokens per minute", "Rate limit: overloaded")
	expectKind(t, RateLimited, 400, "Too many tokens, please wait before trying again.", "Input tokens exceed the limit of 30000 per minute")
	expectKind(t, RateLimited, 413, "Request too large on tokens per minute (TPM)")
	expectKind(t, Overloaded, 429, "The engine is currently overloaded")
	expectKind(t, Overloaded, 0, "over capacity", "capacity exceeded", "We see high demand", "The server is busy", "Service Unavailable", "系统繁忙")
}

func TestStatusesAlone(t *testing.T) {
	for status, want := range map[int]Kind{
		0: Broken, 400: Refused, 401: Refused, 408: Broken, 413: Overflow, 429: RateLimited,
		500: Broken, 501: Refused, 503: Overloaded, 529: Overloaded,
	} {
		expectKind(t, want, status, "no")
	}
}

func TestVendorsCodes(t *testing.T) {
	for want, codes := range map[Kind][]int{
		QuotaSpent: {1113, 1304, 1308, 1309, 1310, 1311, 1314, 1008, 2056}, RateLimited: {1302, 1303, 1002},
		Overloaded: {1305, 1312}, Overflow: {1261}, Refused: {2013},
	} {
		for _, code := range codes {
			for _, form := range []string{`{"error":{"code":"%d","message":"不"}}`, `{"base_resp":{"status_code":%d,"status_msg":"不"}}`} {
				if f := Read(0, fmt.Appendf(nil, form, code)); f.Kind != want {
					t.Errorf("%d: got %s, want %s", code, f.Kind, want)
				}
			}
		}
	}
}

func TestKindsAsTheClientSeesThem(t *testing.T) {
	const gemini = `[{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"You exceeded your current quota. %s","details":[{"violations":[{"quotaId":%q}]}]}}]`
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{429, fmt.Sprintf(gemini, "", "RequestsPerMinutePerProject"), "rate_limited 429 rate_limit_exceeded"},
		{429, fmt.Sprintf(gemini, "Retry in 3s.", "RequestsPerDayPerProject"), "quota_spent 429 insufficient_quota"},
		{429, fmt.Sprintf(gemini, "", ""), "rate_limited 429 rate_limit_exceeded"},
		{429, `{"error":{"code":"insufficient_quota","message":"See https://example.com/error-code#token-limit"}}`, "rate_limited 429 rate_limit_exceeded"},
		{429, `{"error":{"type":"rate_limit_error","message":"no","details":{"error_code":"enforced_spend_limit_reached"}}}`, "quota_spent 429 insufficient_quota"},
		{429, `{"error":{"type":"exceeded_current_quota_error","message":"no"}}`, "quota_spent 429 insufficient_quota"},
		{0, `{"error":{"type":"usage_limit_reached"}}`, "quota_spent 429 insufficient_quota"},
		{0, `{"type":"error","error":{"type":"overloaded_error","message":"no"}}`, "overloaded 503 upstream_error"},
		{0, `{"type":"error","code":"server_is_overloaded","message":"no"}`, "overloaded 503 server_is_overloaded"},
		{0, `{"error":{"type":"invalid_request_error","code":"odd","message":"no"}}`, "refused 400 odd"},
		{0, `{"error":{"code":403,"message":"no"}}`, "refused 403 403"},
		{0, `{"error":{"code":500,"message":"no"}}`, "broken 502 500"},
		{0, `{"type":"error","status":404,"error":{"message":"no"}}`, "refused 404 upstream_error"},
		{0, `{"error":{"code":"previous_response_not_found"}}`, "refused 400 previous_response_not_found"},
		{0, `{"type":"error","code":"upstream_stream_cut","message":"rate limit"}`, "cut 502 upstream_stream_cut"},
		{0, `{"type":"error","code":"upstream_timeout"}`, "silent 504 upstream_timeout"},
		{0, `{"type":"error","code":"upstream_unreachable"}`, "unreachable 502 upstream_unreachable"},
		{0, `{"type":"error","code":"response_too_large"}`, "too_large 502 response_too_largesize_limit"},
		{0, `{"type":"error","code":"context_length_exceeded"}`, "overflow 400 context_length_exceeded"},
		{0, `{"type":"response.failed","response":{"output":[{"type":"prompt is too long"}]}}`, "broken 502 upstream_error"},
	} {
		f := Read(c.status, []byte(c.body))
		e := f.ForClient()
		if got := fmt.Sprintf("%s %d %s%s", f.Kind, e.Status, e.Code, e.Hint); got != c.want {
			t.Errorf("%s: got %s, want %s", c.body, got, c.want)
		}
	}
}
