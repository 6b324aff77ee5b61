package doctor

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// This file has the checks of what an endpoint keeps from one request to the next.

// replay sends the whole history, as a client does where the server keeps none.
func (d *doctor) replay(ctx context.Context) Finding {
	word := newWord()
	first := d.ask(ctx, request{input: items(plant(word))})
	if first.failure != nil {
		return first.failureFinding()
	}
	return d.recalled(d.ask(ctx, request{input: slices.Concat(items(plant(word)), d.history(first), items(question))}), word, d.baseline)
}

// parent tries previous_response_id over HTTP.
func (d *doctor) parent(ctx context.Context) Finding {
	word := newWord()
	first := d.ask(ctx, request{input: items(plant(word)), store: true})
	if first.failure != nil {
		return first.failureFinding().about("store:true")
	}
	return d.continued(ctx, d.ask, first, word)
}

// continued asks for the word in a request whose parent is the response that was told it.
func (d *doctor) continued(ctx context.Context, ask func(context.Context, request) *answer, parent *answer, word string) Finding {
	if parent.id == "" {
		return no("its responses have no id to continue from")
	}
	return d.remembered(ask(ctx, request{input: items(question), parent: parent.id}), word)
}

// sockets fills the rows of WebSocket mode, and returns whether a socket honours
// previous_response_id. Like Codex it uses store:false.
func (d *doctor) sockets(ctx context.Context) Finding {
	word, s := newWord(), d.dial(ctx)
	defer s.close()
	first := s.ask(ctx, request{input: items(plant(word))})
	if first.failure != nil {
		none := first.failureFinding()
		d.report.set(socketRow, none)
		d.report.set(socketStateRow, found(none.Verdict, "no turn ran on a socket"))
		return none
	}
	same := d.continued(ctx, s.ask, first, word)
	s.close()

	again := d.dial(ctx)
	defer again.close()
	state := []Finding{same.about("on the same socket"), d.continued(ctx, again.ask, first, word).about("after a reconnect")}
	prewarm, kept := d.prewarm(ctx)
	d.report.set(socketRow, all(yes("a response.create gets its answer"), prewarm.about("prewarm")))
	d.report.set(socketStateRow, all(append(state, kept...)...))
	return same
}

// prewarm returns whether generate:false works, and if so whether its input is
// kept: Codex sends its system prompt nowhere else.
func (d *doctor) prewarm(ctx context.Context) (works Finding, kept []Finding) {
	word, s := newWord(), d.dial(ctx)
	defer s.close()
	switch a := s.create(ctx, request{input: items(plant(word)), fields: rawjson.Object{rawjson.Field("generate", rawjson.Value("false"))}}); {
	case a.failure != nil:
		return a.failureFinding(), nil
	case len(a.output) > 0:
		return no("generate:false is ignored, and the model answers"), nil
	default:
		return yes("generate:false completes with no output"), []Finding{d.continued(ctx, s.ask, a, word).about("after a prewarm")}
	}
}

func (d *doctor) conversation(ctx context.Context) Finding {
	created, failed := d.fetch(ctx, http.MethodPost, "conversations", rawjson.Object{})
	id := created.Get("id").Str()
	switch {
	case failed != nil:
		return failed.failureFinding().about("POST /conversations")
	case id == "":
		return no("POST /conversations gives no id")
	}
	d.stored = append(d.stored, "conversations/"+url.PathEscape(id))
	word, in := newWord(), rawjson.Object{rawjson.Text("conversation", id)}
	if first := d.ask(ctx, request{input: items(plant(word)), fields: in, store: true}); first.failure != nil {
		return first.failureFinding().about("a turn in a conversation")
	}
	return d.remembered(d.ask(ctx, request{input: items(question), fields: in, store: true}), word)
}

// compaction checks that a word survives a compaction. The word is in the assistant's message,
// because a compaction keeps the user's messages as they are, which would prove nothing.
func (d *doctor) compaction(ctx context.Context) Finding {
	word := newWord()
	history := rawjson.Array(
		userSays("Choose a code word. I will ask for it later, so it must not be lost."),
		assistantSays("The code word is "+word+"."),
	)
	compacted := d.compact(ctx, history)
	switch {
	case compacted.failure != nil:
		return compacted.failureFinding().about("POST /responses/compact")
	case compacted.find(wire.Compaction) == nil:
		return no("POST /responses/compact gives no compaction item")
	}
	a := d.ask(ctx, request{input: append(compacted.output, question)})
	if a.failure == nil && !a.says(word) { // Token counts prove nothing here, because a summary may be of any length.
		return unsure("it gives a compaction item and takes it back, but the model did not say the word")
	}
	return d.recalled(a, word, 0).about("from a compaction item")
}
