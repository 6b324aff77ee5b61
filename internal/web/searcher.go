package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/net/http/httpguts"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	searchTimeout = 30 * time.Second
	maxWait       = 10 * time.Second // for a turn at a busy service
	maxPause      = time.Hour        // of what a service asks for
	maxAttempts   = 3
	maxReply      = 4 << 20
	userAgent     = "Mozilla/5.0 (compatible; statefuld)"
)

// A searcher asks one service, at a pace that all turns share.
type searcher struct {
	*service
	name, key string
	endpoint  url.URL
	transport http.RoundTripper

	mu       sync.Mutex
	interval time.Duration
	next     time.Time // no request leaves before this
}

func newSearcher(config Config, transport http.RoundTripper) (*searcher, error) {
	s := &searcher{name: strings.ToLower(strings.TrimSpace(config.Service)), key: strings.TrimSpace(config.Key), transport: transport}
	if s.name == "" {
		return nil, nil
	}
	if s.service = services[s.name]; s.service == nil {
		return nil, &ConfigError{"Service", fmt.Sprintf("%q is not one of %s", s.name, strings.Join(Services, ", "))}
	}
	if s.key == "" && s.keyless != nil {
		s.service = s.keyless
	}
	address := cmp.Or(strings.TrimSpace(config.URL), s.base)
	endpoint, err := url.Parse(address)
	switch {
	case address == "":
		return nil, &ConfigError{"URL", s.name + " needs its address, such as http://127.0.0.1:8080"}
	case err != nil || !isHTTP(endpoint):
		return nil, &ConfigError{"URL", "not an http or https URL, such as http://127.0.0.1:8080"}
	case s.key == "" && s.needsKey:
		return nil, &ConfigError{"Key", s.name + " needs a key"}
	case !httpguts.ValidHeaderFieldValue(s.key):
		return nil, &ConfigError{"Key", "it has a line break or a control character"}
	}
	endpoint.Path, endpoint.RawPath = withRoute(strings.TrimRight(endpoint.Path, "/"), s.path), ""
	s.endpoint, s.interval = *endpoint, s.spacing
	return s, nil
}

// withRoute ends a path with a route, of which it may have all or a part already.
func withRoute(path, route string) string {
	for part := route; part != ""; part = part[:strings.LastIndex(part, "/")] {
		if base, found := strings.CutSuffix(path, part); found {
			return base + route
		}
	}
	return path + route
}

// search returns an error that holds neither the query nor the key.
func (s *searcher) search(ctx context.Context, q query) (results []result, err error) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	latest := time.Now().Add(maxWait)
	for attempt := range maxAttempts {
		if late := s.awaitTurn(ctx, latest); late != nil {
			err = cmp.Or(err, late)
			break
		}
		exchange := &exchange{searcher: s}
		if results, err = exchange.ask(ctx, q); err == nil {
			return results, nil
		}
		status, header := exchange.last()
		if status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable {
			break
		}
		s.pause(cmp.Or(failure.HeaderDelay(header), time.Second<<attempt))
	}
	return nil, fmt.Errorf("the search service %s failed: %w", s.name, err)
}

// awaitTurn waits until a request may leave, unless that is after some time.
func (s *searcher) awaitTurn(ctx context.Context, latest time.Time) error {
	for {
		s.mu.Lock()
		next := s.next
		wait := time.Until(next)
		if wait <= 0 {
			s.next = time.Now().Add(s.interval)
		}
		s.mu.Unlock()
		if wait <= 0 {
			return nil
		}
		if next.After(latest) {
			return fmt.Errorf("it is busy or at its rate limit for another %s", wait.Truncate(time.Second)+time.Second)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return causeOf(ctx.Err())
		}
	}
}

func (s *searcher) pause(wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if until := time.Now().Add(min(wait, maxPause)); until.After(s.next) {
		s.next = until
	}
}

// learnPace reads how many requests a second the plan allows, from a header such as Brave's "20;w=1, 15000;w=2592000".
func (s *searcher) learnPace(header http.Header) {
	first, _, _ := strings.Cut(header.Get("X-Ratelimit-Policy"), ",")
	if perSecond, err := strconv.Atoi(strings.TrimSuffix(first, ";w=1")); err == nil && perSecond > 0 && strings.HasSuffix(first, ";w=1") {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.interval = time.Second / time.Duration(perSecond)
	}
}

// An exchange is one attempt at a search. It is also its transport, because the MCP SDK hides the status of a reply.
type exchange struct {
	*searcher
	replyMu sync.Mutex
	status  int
	header  http.Header
}

func (x *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := x.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxReply)
	x.learnPace(response.Header)
	x.replyMu.Lock()
	defer x.replyMu.Unlock()
	if request.Method != http.MethodDelete { // that only ends an MCP session
		x.status, x.header = response.StatusCode, response.Header
	}
	return response, nil
}

func (x *exchange) last() (status int, header http.Header) {
	x.replyMu.Lock()
	defer x.replyMu.Unlock()
	return x.status, x.header
}

func (x *exchange) ask(ctx context.Context, q query) ([]result, error) {
	// A redirect is not followed, as it would take the query and the key to a place that nobody named.
	client := &http.Client{Transport: x, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	send := x.sendHTTP
	if x.mcpTool != "" {
		send = x.sendMCP
	}
	reply, err := send(ctx, client, q)
	switch status, _ := x.last(); {
	case status >= http.StatusMultipleChoices:
		return nil, fmt.Errorf("%w (status %d)", x.meaningOf(status), status)
	case err != nil && status == 0:
		return nil, settingError{causeOf(cmp.Or(ctx.Err(), err)).Error(), wire.HintSearchURL}
	case err != nil:
		return nil, causeOf(cmp.Or(ctx.Err(), err))
	}
	return x.read(reply)
}

func (s *searcher) meaningOf(status int) error {
	switch {
	case s.faults[status] != nil:
		return s.faults[status]
	case status < http.StatusBadRequest:
		return settingError{"it redirects to another address", wire.HintSearchURL}
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return errWrongKey
	case status == http.StatusPaymentRequired:
		return errPlanSpent
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return settingError{"it has no search at this address", wire.HintSearchURL}
	case status == http.StatusTooManyRequests:
		return errors.New("its rate limit is reached")
	case status < http.StatusInternalServerError:
		return errors.New("it refused the request")
	}
	return errors.New("it is out of order")
}

func (s *searcher) sendHTTP(ctx context.Context, client *http.Client, q query) ([]byte, error) {
	method, target, body := http.MethodGet, s.endpoint, rawjson.Value(nil)
	header := http.Header{"Accept": {"application/json"}, "User-Agent": {userAgent}}
	if s.params != nil {
		params := target.Query()
		maps.Copy(params, s.params(q))
		target.RawQuery = params.Encode()
	} else {
		method, body = http.MethodPost, rawjson.Marshal(s.body(q))
		header.Set("Content-Type", "application/json")
	}
	if s.key != "" {
		header.Set(s.keyHeader, s.keyPrefix+s.key)
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, settingError{fmt.Sprintf("its reply is larger than %d MB", maxReply>>20), wire.HintSearchURL}
	}
	return reply, err
}

func (s *searcher) sendMCP(ctx context.Context, client *http.Client, q query) ([]byte, error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "statefuld", Version: "1"}, nil).Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: s.endpoint.String(), HTTPClient: client, MaxRetries: -1, DisableStandaloneSSE: true, MaxEventSize: maxReply,
	}, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	called, err := session.CallTool(ctx, &mcp.CallToolParams{Name: s.mcpTool, Arguments: s.body(q)})
	if err != nil {
		return nil, err
	}
	if called.IsError {
		return nil, settingError{"its public server reported an error, as it does at its limit for use without a key", wire.HintSearchKey}
	}
	var reply []byte
	for _, content := range called.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			reply = append(reply, text.Text+"\n"...)
		}
	}
	return bytes.TrimSpace(reply), nil
}
