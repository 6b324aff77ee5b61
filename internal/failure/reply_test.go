package failure

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestASpentQuotaWithAShortDelayPasses(t *testing.T) {
	const (
		spent = `{"error":{"code":"insufficient_quota","message":"No."}}`
		daily = `{"error":{"message":"No.","details":[{"violations":[{"quotaId":"RequestsPerDay"}]},{"retryDelay":"9s"}]}}`
	)
	soon := http.Header{"Retry-After": {"2"}}
	for name, c := range map[string]struct {
		status int
		header http.Header
		body   string
		want   Kind
	}{
		"a 402":              {402, soon, "Pay up", RateLimited},
		"calls in flight":    {402, nil, `{"error":{"message":"No.","metadata":{"reason":"in_flight_budget_exhausted"}}}`, RateLimited},
		"a quota":            {429, soon, "Quota exceeded.", RateLimited},
		"a code":             {429, soon, spent, RateLimited},
		"a delay in words":   {402, nil, "Out of credits. Try again in 5s", RateLimited},
		"no delay":           {429, nil, spent, QuotaSpent},
		"a long delay":       {429, http.Header{"Retry-After": {"3600"}}, spent, QuotaSpent},
		"told not to retry":  {429, http.Header{"Retry-After": {"2"}, "X-Should-Retry": {"false"}}, spent, QuotaSpent},
		"renewed much later": {429, soon, `{"error":{"type":"usage_limit_reached","resets_in_seconds":9000}}`, QuotaSpent},
		"Gemini's daily one": {429, nil, daily, QuotaSpent},
	} {
		f := ReadReply(c.status, c.header, []byte(c.body))
		if status := f.ForClient().Status; f.Kind != c.want || IsLasting(f) != (c.want == QuotaSpent) || status != http.StatusTooManyRequests {
			t.Errorf("%s: got %s, and the client a %d", name, f.Kind, status)
		}
	}
}

func TestFailedSamplingIsWorthAnotherTry(t *testing.T) {
	for _, body := range []string{
		`{"error":{"type":"invalid_request_error","code":"tool_use_failed","message":"Failed to call a function.","failed_generation":"<f"}}`,
		`{"error":{"type":"invalid_request_error","code":"output_parse_failed","message":"Parsing failed."}}`,
		`{"error":{"message":"GroqException - {\"error\":{\"code\":\"tool_use_failed\"}}"}}`,
	} {
		for _, status := range []int{http.StatusBadRequest, 0} {
			if f := Read(status, []byte(body)); IsLasting(f) || f.MayBeAboutForm() || f.IsGeneral() || f.ForClient().Status != http.StatusBadGateway {
				t.Errorf("%d %s: got %s, and the client a %d", status, body, f.Kind, f.ForClient().Status)
			}
		}
	}
}

func TestTheComplaintHasTheListedPaths(t *testing.T) {
	body := `{"error":{"message":"No.","details":{"error_code":"image_dimensions_too_large","paths":["messages.0.content.1",7,"KEY.2"]}}}`
	f := Read(http.StatusBadRequest, []byte(body)).Scrubbed(strings.NewReplacer("KEY", "x").Replace)
	if !slices.Equal(f.Paths, []string{"messages.0.content.1", "x.2"}) || !strings.HasSuffix(f.Complaint(), "image_dimensions_too_large messages.0.content.1 x.2") {
		t.Errorf("got %q and %q", f.Paths, f.Complaint())
	}
}
