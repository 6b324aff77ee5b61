package upstream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/sse"
	"github.com/statefuld/statefuld/internal/wire"
)

const maxRefusal = 256 << 10

// refusal reads a reply that is not a success.
func (c *Client) refusal(x *exchange) *failure.Upstream {
	x.patience = min(x.patience, 5*time.Second)
	body, _ := io.ReadAll(io.LimitReader(x, maxRefusal)) // the status stands, with as many words as came
	f := failure.ReadReply(x.reply.StatusCode, x.reply.Header, body)
	f.Message, f.Code, f.Param = c.Scrub(f.Message), c.Scrub(f.Code), c.Scrub(f.Param)
	return f
}

var (
	aboutField   = regexp.MustCompile(`(?i)unknown|unsupported|unrecogni[sz]ed|unexpected|extra (inputs|fields)|not (supported|allowed|permitted)`)
	aboutDialect = regexp.MustCompile(aboutField.String() + `|deserializ|validation|namespace|custom|tool|\b(role|type|item|input|field|param)`)
)

// hint adds the flag to try where a refusal looks like a mismatch of APIs.
func (c *Client) hint(e *failure.Upstream) *failure.Upstream {
	badForm := (e.Status == http.StatusBadRequest || e.Status == http.StatusUnprocessableEntity) && e.Kind != failure.Overflow
	var hint string
	switch {
	case e.NoRoute() && c.opts.Chat:
		hint = "the upstream has no /chat/completions there; check that --upstream is its base URL, which often ends in /v1"
	case e.NoRoute():
		hint = "the upstream has no /responses there; try --upstream-api chat, and check that --upstream is its base URL"
	case badForm && c.lowerer.Native() && aboutDialect.MatchString(e.Message):
		hint = "if the upstream does not know Codex's dialect, try --profile plain"
	case badForm && aboutField.MatchString(e.Message):
		hint = "--drop-field leaves out a field that the upstream does not take"
	default:
		return e
	}
	e.Message += " (statefuld: " + hint + ")"
	return e
}

// broken explains an exchange that failed on the way. If the caller ended it,
// the caller's own cause is returned.
func (c *Client) broken(x *exchange, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // without the URL, whose query may be a key
	}
	cause := errors.New(c.Scrub(err.Error()))
	page, isPage := errors.AsType[*sse.NotStreamError](err)
	switch ended := context.Cause(x.ctx); {
	case errors.Is(ended, errSilent):
		return wire.Errorf(http.StatusGatewayTimeout, "upstream_timeout", "The upstream sent nothing for %v (--upstream-idle-timeout).", x.patience)
	case ended != nil:
		return ended
	case x.reply == nil:
		return wire.Errorf(http.StatusBadGateway, "upstream_unreachable", "The upstream cannot be reached: %v.", cause).Because(cause)
	case errors.Is(err, sse.ErrTooLarge):
		return wire.Errorf(http.StatusBadGateway, "response_too_large", "An event of the upstream's passed the limit of %d bytes (--max-request-size).", c.opts.MaxEventSize)
	case isPage:
		f := failure.ReadPage(page.Start)
		f.Message = c.Scrub(f.Message)
		return f
	}
	return wire.Errorf(http.StatusBadGateway, wire.CodeCut, "The upstream's stream broke off: %v.", cause).Because(cause)
}

// Scrub makes a message of the upstream's fit for a client: it removes the
// secrets that this client sends, and shortens it.
func (c *Client) Scrub(message string) string {
	const maxMessage = 4 << 10
	if message = c.secrets.Replace(message); len(message) > maxMessage {
		message = message[:maxMessage] + "…"
	}
	return strings.ToValidUTF8(message, "")
}

func newScrubber(base *url.URL, o Options) *strings.Replacer {
	// A short header or query value is a setting, and scrubbing it would garble words.
	const shortestKey, shortestValue = 4, 8
	password, _ := base.User.Password()
	secrets := slices.DeleteFunc([]string{o.Key, password}, func(s string) bool { return len(s) < shortestKey })
	for _, values := range slices.AppendSeq(slices.Collect(maps.Values(o.Header)), maps.Values(base.Query())) {
		for _, value := range values {
			if token := value[strings.LastIndexByte(value, ' ')+1:]; len(token) >= shortestValue {
				secrets = append(secrets, token)
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, "[redacted]", url.QueryEscape(secret), "[redacted]")
	}
	return strings.NewReplacer(pairs...)
}
