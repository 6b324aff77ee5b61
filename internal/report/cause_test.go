package report

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestWhoseFaultAndWhichMessagesAreShown(t *testing.T) {
	read := func(status int, members string) *failure.Upstream {
		return failure.Read(status, []byte(`{"error":{"message":"WORDS"`+members+`}}`))
	}
	ownKey := read(401, "")
	ownKey.WithClientsKey = true
	withAside := read(503, "")
	withAside.Aside = " b failed too: ASIDE"
	for name, c := range map[string]struct {
		err   error
		fault Fault
		shown bool
	}{
		"400":                    {read(400, ""), ClientsFault, false},
		"413":                    {read(413, ""), ClientsFault, false},
		"422":                    {read(422, ""), ClientsFault, false},
		"500":                    {read(500, ""), UpstreamsFault, false},
		"400 under a 502":        {read(502, `,"code":400`), UpstreamsFault, false},
		"overflow under a 503":   {read(503, `,"code":"context_length_exceeded"`), UpstreamsFault, false},
		"in a stream":            {read(0, ""), UpstreamsFault, false},
		"400 in a stream":        {read(0, `,"type":"invalid_request_error"`), ClientsFault, false},
		"a body, and no stream":  {failure.ReadPage([]byte("WORDS")), UpstreamsFault, false},
		"limit in a stream":      {read(0, `,"code":"rate_limit_exceeded"`), UpstreamsFault, true},
		"cut, by a translator":   {read(0, `,"code":"`+wire.CodeCut+`"`), UpstreamsFault, true},
		"cut":                    {failure.Newf(failure.Cut, "WORDS"), UpstreamsFault, true},
		"the operator's key":     {read(401, ""), UpstreamsFault, true},
		"the client's key":       {ownKey, ClientsFault, true},
		"no API":                 {read(404, ""), UpstreamsFault, true},
		"no such model":          {read(404, `,"code":"model_not_found"`), ClientsFault, true},
		"502":                    {read(502, ""), UpstreamsFault, true},
		"with an aside":          {withAside, UpstreamsFault, true},
		"our 400":                {wire.BadParam("input", "has %q", "WORDS"), ClientsFault, false},
		"our 400, with a number": {wire.BadParam("input", "has %d WORDS", 7), ClientsFault, true},
		"a lost parent":          {wire.Errorf(http.StatusBadRequest, wire.CodeParentNotFound, "%q", "WORDS"), ClientsFault, true},
		"an embedder's 400":      {&wire.Error{Status: http.StatusBadRequest, Message: "WORDS"}, ClientsFault, false},
		"our 429":                {wire.Errorf(http.StatusTooManyRequests, "spent", "WORDS"), ClientsFault, true},
		"our 502":                {wire.Errorf(http.StatusBadGateway, "empty", "WORDS"), UpstreamsFault, true},
		"the store":              {wire.Errorf(http.StatusServiceUnavailable, wire.CodeStore, "WORDS"), StoresFault, true},
	} {
		cause := NewCause(c.err, strings.Clone)
		whole := cause.revealed(true).String()
		if cause.Fault != c.fault || strings.Contains(cause.String(), "WORDS") != c.shown || !strings.Contains(whole, "WORDS") || strings.Contains(whole, "ASIDE") {
			t.Errorf("%s: the fault is %s, and the cause is %q or, revealed, %q", name, cause.Fault, cause, whole)
		}
	}
	if cause := NewCause(errors.New("/secret/path"), strings.Clone); cause.Fault != OurFault || strings.Contains(cause.String(), "secret") {
		t.Errorf("a bug of ours gives %+v", *cause)
	}
}

func TestAMisfitIsTheUpstreamsFaultAndMayQuoteTheAnswer(t *testing.T) {
	for _, err := range []error{
		wire.Errorf(422, wire.CodeMisfit, "It wrote %s.", "SECRET"),
		&failure.Upstream{Kind: failure.Refused, Status: 422, Code: wire.CodeMisfit, Message: "SECRET", Relayed: true},
	} {
		if c := NewCause(err, func(text string) string { return text }); c.Fault != UpstreamsFault || c.Message != "" {
			t.Errorf("%+v", c)
		}
	}
}
