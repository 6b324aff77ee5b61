package report

import (
	"context"
	"log/slog"
	"strings"
	"time"
)

// Log writes the turn's one line. withRefusals adds the messages that may quote the request.
//
// The reference of the log is written from this list:
//   - msg="turn": A turn has ended. The level is WARN if it failed, and otherwise INFO.
//   - transport: `http` or `websocket`.
//   - mode: `incremental` if the client named a previous response or a conversation, and otherwise `full`.
//   - outcome: The response's status, or `refused` if there was no response.
//   - incomplete_reason: Why the response is `incomplete`, such as `max_output_tokens`, `content_filter`, `interrupted` or
//     `steered`.
//   - bytes_in: Bytes from the client, before decompression.
//   - bytes_out: Bytes of all the requests that an upstream accepted or refused. One that got no reply is not counted.
//   - items: The number of items in the context.
//   - repairs: The names of the turn's repairs.
//   - adapted: The names of the turn's adaptations.
//   - prefix_changed: Why the prompt cache missed: the first part that differs from the thread's last request on this
//     replica. It is `model` if another model answered, `instructions`, `tools` if they or their order changed, `settings`,
//     or `items` if earlier ones were edited, deleted, truncated or summarized. The settings are `reasoning.effort`,
//     `reasoning.context`, `text.format`, `text.verbosity`, `tool_choice`, `parallel_tool_calls`, `service_tier`,
//     `prompt_cache_key` and `prompt`. After lowering, a tool that `tool_search` finds changes `tools`. Codex sends its
//     instructions as an item.
//   - took: The whole turn's time, as in `212ms`. With `--log-format json` it is a number of nanoseconds.
//   - model: The model of the last call, or with no call the one that was asked for.
//   - upstream: The upstream of the last call.
//   - prewarm: `true` if the client sent a context ahead of time, and asked for no answer.
//   - id: The response's id, of which the log shows only the last 16 digits.
//   - key: The name of the client's key.
//   - thread: What ties related turns together: Codex's thread id, or else the conversation, or else a name that a chain of
//     responses shares.
//   - searches: How many searches of the web the turn made. No query is logged.
//   - input_tokens: The input tokens as the upstream counted them, over all of the turn's calls.
//   - output_tokens: The output tokens, counted in the same way.
//   - cached_tokens: The input tokens that were read from the prompt cache.
//   - cache_write_tokens: The input tokens that were written to the prompt cache.
//   - reasoning_tokens: The output tokens that were reasoning.
//   - status: The HTTP status of the error.
//   - parent: The `previous_response_id` that was not found.
//   - fell_back_from: The model that failed before the turn went to a fallback.
//   - fell_back_because: Why that model failed. It is left out if the model was resting.
func (r *Turn) Log(logger *slog.Logger, withRefusals bool) {
	level, line := slog.LevelInfo, attrs{
		slog.String("transport", r.Transport), slog.String("mode", r.mode()), slog.String("outcome", r.Outcome),
		slog.Int64("bytes_in", r.BytesIn), slog.Int64("bytes_out", r.bytesOut()), slog.Int("items", r.Items),
		slog.String("repairs", strings.Join(r.Repairs, ",")), slog.Duration("took", r.Took.Round(10*time.Microsecond)),
		r.RequestName.Attr(),
	}
	line.text("incomplete_reason", cut(r.IncompleteReason, maxName))
	line.text("model", cut(r.Model, maxName))
	line.text("upstream", r.Upstream)
	line.text("adapted", strings.Join(r.Adapted, ","))
	line.text("prefix_changed", r.PrefixChanged)
	line.count("searches", r.Searches)
	if r.Prewarm {
		line = append(line, slog.Bool("prewarm", true))
	}
	line.text("id", r.ID)
	line.text("key", r.KeyName)
	line.text("thread", cut(r.Thread, maxName))
	if u := r.Usage; u != nil {
		line = append(line, slog.Int("input_tokens", u.InputTokens), slog.Int("cached_tokens", u.InputDetails.CachedTokens),
			slog.Int("output_tokens", u.OutputTokens), slog.Int("reasoning_tokens", u.OutputDetails.ReasoningTokens))
		line.count("cache_write_tokens", u.InputDetails.CacheWriteTokens)
	}
	if r.Cause != nil {
		level = slog.LevelWarn
		line.count("status", r.Failure.Status)
		line.failure(r.Cause.revealed(withRefusals))
		line.text("parent", cutWords(r.MissingParent, maxName))
	}
	if first := r.fellBackFrom(); first != nil {
		line.text("fell_back_from", cut(first.Model, maxName))
		line.text("fell_back_because", first.Cause.revealed(withRefusals).String())
	} else if fallback := r.fallback(); fallback != nil {
		line.text("fell_back_from", fallback.From)
	}
	logger.LogAttrs(context.Background(), level, "turn", line...)
}

// attrs is a line that is being written. Its methods leave out what is empty or zero.
type attrs []slog.Attr

func (a *attrs) text(key, value string) {
	if value != "" {
		*a = append(*a, slog.String(key, value))
	}
}

func (a *attrs) count(key string, n int) {
	if n != 0 {
		*a = append(*a, slog.Int(key, n))
	}
}

// failure adds the keys of a failure.
//
// The reference of the log is written from this list:
//   - code: The code of the error.
//   - param: The parameter that statefuld itself refused.
//   - cause: The error of the network or the store that was behind the failure.
//   - fault: Who must mend the failure: `client`, `upstream`, `store` or `statefuld`. It is the client if its request was
//     refused or passed a limit of its key. A key that the upstream refuses or limits is the client's fault if it was passed
//     on, and the upstream's if it is the server's own. A replica that is full or shutting down counts as `statefuld`.
//   - upstream_status: The status that the upstream gave. A failure inside a stream has none.
//   - upstream_code: The code that the upstream gave.
//   - upstream_request_id: The id that the provider's support will ask for, from `X-Request-Id` or the vendor's equivalent.
//   - message: The error's message, up to 400 characters, if there is no `cause`. One that may quote the request is logged
//     only with `--log-refusals`.
func (a *attrs) failure(c *Cause) {
	a.text("code", c.clientsCode)
	a.text("param", c.param)
	a.text("cause", c.underlying)
	a.text("fault", string(c.Fault))
	if c.Summary != "" {
		a.count("upstream_status", c.Status)
		a.text("upstream_code", c.Code)
		a.text("upstream_request_id", c.RequestID)
	}
	if c.underlying == "" { // Otherwise the message only repeats it, or points to the log.
		a.text("message", c.Message)
	}
}
