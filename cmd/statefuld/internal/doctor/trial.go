package doctor

import (
	"context"
	"log/slog"
	"net/http"
	"slices"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// native is the profile of a host that statefuld does not know.
const native = "native"

// Adaptation is a rewrite without which the endpoint refused a request.
type Adaptation struct {
	Name      string `json:"name"`
	Field     string `json:"field,omitempty"` // the one that drop_field leaves out
	NeededFor string `json:"needed_for"`

	// CodexOnly says that statefuld makes it for Codex, and gives a program the error.
	CodexOnly bool `json:"codex_only"`
	InCommand bool `json:"in_command"`
}

// A trial calls the endpoint as statefuld would under one set-up, and notes the
// adaptations that the client learns on the way.
type trial struct {
	*doctor
	setup  setup
	client *upstream.Client

	purpose string // of the current request
	asCodex bool   // the current request is sent as Codex's

	needed     []Adaptation
	needsPlain bool
}

func (d *doctor) newTrial(s setup) (*trial, error) {
	t := &trial{doctor: d, setup: s}
	o := upstream.Options{
		API: s.api.name, Profile: s.profile, Adapt: s.adapt, DropFields: s.drop, Key: d.opts.Key, Header: d.opts.Header, IdleTimeout: callTimeout, MaxEventSize: maxBody,
		Logger: slog.New(slog.DiscardHandler), Advise: t.learn,
	}
	var err error
	t.client, err = upstream.New(d.opts.URL, o)
	return t, err
}

func (t *trial) close() { t.client.Close() }

func profileOf(url string) string {
	client, err := upstream.New(url, upstream.Options{})
	if err != nil {
		return native
	}
	defer client.Close()
	return client.Profile()
}

// learn is told by the client of each setting that would have spared it a refusal.
func (t *trial) learn(setting *upstream.Error) string {
	a := Adaptation{Name: setting.Param, NeededFor: t.purpose, CodexOnly: t.asCodex}
	switch setting.Hint {
	case wire.HintUpstreamKey, wire.HintLoop: // These are no adaptations, and the call's failure tells of them.
		return ""
	case wire.HintProfile:
		t.needsPlain = true
		return ""
	case wire.HintDropField:
		a.Name, a.Field = "drop_field", setting.Param
	}
	if !slices.ContainsFunc(t.needed, func(known Adaptation) bool { return known.Name == a.Name && known.Field == a.Field }) {
		t.needed = append(t.needed, a)
	}
	return ""
}

// play sends a request as a program's, and if that is refused, as Codex's. What
// only the second is granted must not be made permanent for every client.
func (t *trial) play(ctx context.Context, purpose string, r request) *answer {
	call := upstreamRequest(t.fields.With(rawjson.Field(limitField, rawjson.Int(tokenLimit))), r)
	call.Thread = newWord() // These requests do not start with the same items.
	return t.call(ctx, func(ctx context.Context) *answer {
		t.purpose, t.asCodex = purpose, false
		a := askThrough(ctx, t.client, call)
		if a.failure == nil || !a.failure.MayBeAboutForm() {
			return a
		}
		t.asCodex, call.Header = true, http.Header{"Originator": {"statefuld-doctor"}}
		call.Needs = codex.NeedsOf(call.Header, call.Fields)
		return askThrough(ctx, t.client, call)
	})
}

func upstreamRequest(common rawjson.Object, r request) upstream.Request {
	call := upstream.Request{Fields: common.With(r.fields...)}
	for _, item := range r.input {
		call.Context = append(call.Context, wire.Item{JSON: item})
	}
	return call
}

// askThrough gets an answer just as a turn would.
func askThrough(ctx context.Context, client *upstream.Client, r upstream.Request) *answer {
	a := &answer{}
	r.OnEnd = func(call upstream.Call) { a.repairs, a.adapted = call.Repairs, call.Adapted }
	got, err := client.Ask(ctx, r, nil)
	if err != nil {
		return &answer{failure: asFailure(err)}
	}
	a.take(got.Outcome, got.Output)
	return a
}
