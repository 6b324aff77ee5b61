package doctor

import (
	"context"
	"net/http"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// This file has the check for an endpoint that cuts a long context in silence.

const (
	// The first probe costs little, and overflows a window of 8K tokens or less. The
	// second overflows one of 32K, which Ollama picks on a large GPU, and goes only to Ollama.
	probeTokens, ollamaProbeTokens = 12_000, 48_000

	shortExchanges = 2
	// Without token counts, an exchange is taken to be of this size.
	usualExchangeTokens = 200

	// ollamaProfile is advised for Ollama, since statefuld then notices when it cuts a context.
	ollamaProfile = "ollama"

	windowAdvice = "Raise the server's context window to 64K tokens or more for Codex. For Ollama, restart it with OLLAMA_CONTEXT_LENGTH=65536."
)

// window reports whether a long context reaches the model whole. A short one
// shows first what an exchange costs, and whether the model plays along.
func (d *doctor) window(ctx context.Context) Finding {
	short, playsAlong := d.askAfter(ctx, shortExchanges)
	if short.failure != nil {
		return unsure("a short history failed with %s", short.quotedFailure())
	}
	perExchange := 0
	if d.baseline > 0 && short.grewFrom(d.baseline) {
		perExchange = (short.inputTokens - d.baseline) / shortExchanges
	}
	if perExchange == 0 && !playsAlong {
		return unsure("the model does not say a planted word, and there are no token counts to compare")
	}
	whole := d.probeWindow(ctx, probeTokens, perExchange)
	if whole.Verdict == Yes && d.ownProfile == ollamaProfile {
		return d.probeWindow(ctx, ollamaProbeTokens, perExchange)
	}
	return whole
}

// probeWindow sends a history of about size tokens. perExchange is 0 if there are no counts.
func (d *doctor) probeWindow(ctx context.Context, size, perExchange int) Finding {
	exchanges := size / max(perExchange, usualExchangeTokens)
	a, saidWord := d.askAfter(ctx, exchanges)
	sent := d.baseline + exchanges*perExchange
	switch counted := perExchange > 0 && a.inputTokens > 0; {
	case a.failure != nil:
		return unsure("about %d tokens were not cut in silence, but failed with %s", size, a.quotedFailure())
	case counted && a.inputTokens < sent*3/4:
		return no("cut in silence: of about %d tokens, the model read %d", sent, a.inputTokens)
	case counted:
		return yes("of about %d tokens, the model read %d", sent, a.inputTokens)
	case saidWord:
		return yes("the model said a word from the start of about %d tokens", size)
	case perExchange > 0:
		return unsure("the answer to about %d tokens had no token count", size)
	}
	return no("cut in silence: the model says a word from the start of a short history, but not of about %d tokens", size)
}

// askAfter plants a word, and asks for it after some exchanges. They are many
// small messages, because Ollama drops the oldest ones and keeps the last.
func (d *doctor) askAfter(ctx context.Context, exchanges int) (a *answer, saidWord bool) {
	word := newWord()
	input := items(plant(word), assistantSays("OK"))
	for range exchanges - 1 {
		input = append(input, userSays(padding+"Remember the code word. Reply with OK."), assistantSays("OK"))
	}
	a = d.ask(ctx, request{input: append(input, question)})
	return a, a.says(word)
}

func (d *doctor) isOllama(ctx context.Context) bool {
	reply, _ := d.fetch(ctx, http.MethodGet, "../api/version", nil) // A failure means that it is some other server.
	if reply.Get("version") == nil {
		return false
	}
	// Other servers may tell their version at the same route.
	reply, _ = d.fetch(ctx, http.MethodGet, "../api/ps", nil)
	return reply.Get("models") != nil
}

func assistantSays(text string) rawjson.Value {
	return rawjson.Object{rawjson.Text("type", wire.Message), rawjson.Text("role", "assistant"), rawjson.Text("content", text)}.Raw()
}
