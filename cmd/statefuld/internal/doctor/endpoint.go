package doctor

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/apiclient"
	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/sse"
	"github.com/statefuld/statefuld/upstream"
)

const (
	callTimeout = 3 * time.Minute
	maxBody     = 4 << 20

	// The checks need only short answers, but a reasoning model spends tokens before it gives one.
	limitField, tokenLimit = "max_output_tokens", 2048
	unknownField           = "statefuld_doctor_unknown_field"
)

// An endpoint makes calls, and keeps account of them.
type endpoint struct {
	opts    Options
	base    *url.URL
	direct  *apiclient.Client        // for the Responses API
	clients map[api]*upstream.Client // one for each translated API
	api     api                      // the one that the checks use
	fields  rawjson.Object           // sent with every request

	calls   int
	answers []*answer // the answers of the calls that worked, apart from prewarms
	stored  []string  // the paths of what is to be deleted
}

func newEndpoint(o Options) (*endpoint, error) {
	base, err := baseurl.Parse(o.URL)
	if err != nil {
		return nil, err
	}
	e := &endpoint{
		opts: o, base: base, api: responsesAPI, clients: map[api]*upstream.Client{},
		fields: commonFields(o.Model),
		direct: newDirectClient(o),
	}
	for _, over := range translatedAPIs {
		client, err := upstream.New(o.URL, upstream.Options{
			API: over.name, Key: o.Key, Header: o.Header, PassFields: []string{unknownField}, IdleTimeout: callTimeout, MaxEventSize: maxBody,
		})
		if err != nil {
			e.close()
			return nil, err
		}
		e.clients[over] = client
	}
	return e, nil
}

func commonFields(model string) rawjson.Object {
	return rawjson.Object{rawjson.Text("model", model), rawjson.Field(limitField, rawjson.Int(tokenLimit))}
}

func (e *endpoint) close() {
	for _, client := range e.clients {
		client.Close()
	}
}

// A request is one model call.
type request struct {
	input  []rawjson.Value
	fields rawjson.Object
	store  bool
	parent string
	adapt  bool // over a translated API, a refusal is adapted to, and later requests keep the adaptation
}

func (e *endpoint) body(r request) rawjson.Object {
	body := e.fields.With(r.fields...).With(rawjson.Field("input", rawjson.Array(r.input...)), rawjson.Field("store", rawjson.Marshal(r.store)))
	if r.parent != "" {
		body = body.With(rawjson.Text("previous_response_id", r.parent))
	}
	return body
}

// call counts and bounds a model call, however it is made.
func (e *endpoint) call(ctx context.Context, do func(context.Context) *answer) *answer {
	e.calls++
	if e.opts.Progress != nil {
		e.opts.Progress(e.calls)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return e.scrubbed(do(ctx))
}

// scrubbed removes the secrets from a failure. Every client knows the same ones.
func (e *endpoint) scrubbed(a *answer) *answer {
	if a.failure != nil {
		a.failure.Message = e.clients[chatAPI].Scrub(a.failure.Message)
	}
	return a
}

// note keeps a successful answer, so that the report can count the repairs that its stream needed.
func (e *endpoint) note(a *answer) *answer {
	if a.failure == nil {
		e.answers = append(e.answers, a)
	}
	return a
}

// ask makes a streamed call over HTTP.
func (e *endpoint) ask(ctx context.Context, r request) *answer {
	if e.api.isTranslated() {
		return e.note(e.askTranslated(ctx, e.api, r))
	}
	a := e.call(ctx, func(ctx context.Context) *answer {
		reply, failed := e.send(ctx, http.MethodPost, "responses", e.body(r).With(rawjson.Field("stream", rawjson.Value("true"))))
		if failed != nil {
			return failed
		}
		defer reply.Close()
		events := sse.NewReader(reply, maxBody)
		a := readAnswer(func() ([][]byte, error) {
			next, err := events.Next()
			if page, ok := errors.AsType[*sse.NotStreamError](err); ok {
				return nil, failure.ReadPage(page.Start)
			}
			return next, err
		})
		a.repairs = append(a.repairs, events.Repairs.Names()...)
		return a
	})
	if r.store && a.id != "" {
		e.stored = append(e.stored, "responses/"+url.PathEscape(a.id))
	}
	return e.note(a)
}

func (e *endpoint) askTranslated(ctx context.Context, over api, r request) *answer {
	return e.call(ctx, func(ctx context.Context) *answer {
		call := upstreamRequest(e.fields, r)
		call.AsWritten = !r.adapt
		return askThrough(ctx, e.clients[over], call)
	})
}

func (e *endpoint) compact(ctx context.Context, input rawjson.Value) *answer {
	return e.call(ctx, func(ctx context.Context) *answer {
		reply, failed := e.fetch(ctx, http.MethodPost, "responses/compact", rawjson.Object{rawjson.Text("model", e.opts.Model), rawjson.Field("input", input)})
		return cmp.Or(failed, &answer{output: slices.Collect(reply.Get("output").Elements())})
	})
}
