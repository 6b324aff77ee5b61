package httpapi

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3/responses"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

func verdict(flagged bool) string {
	return fmt.Sprintf(`{"type":"moderation_result","model":"o","flagged":%t,"categories":{},"category_scores":{},"category_applied_input_types":{}}`, flagged)
}

// endingWith returns a Responses stream whose terminal response has further members.
func endingWith(members string) []string {
	events := testkit.Events(testkit.Assistant("ok"))
	events[len(events)-1] = strings.Replace(events[len(events)-1], `"status"`, members+`,"status"`, 1)
	return events
}

func TestResponseSaysHowItWasServed(t *testing.T) {
	const asked = `"model":"m","input":"go","service_tier":"priority","user":"u","prompt_cache_retention":"24h","prompt_cache_options":{"ttl":"12h"}`
	moderation := `"moderation":{"input":` + verdict(true) + `,"output":{"type":"error","code":"c","message":"m"}}`
	native := `"service_tier":"flex","access_programs":{"cyber":"standard"},"prompt_cache_retention":"in_memory",` +
		`"tool_usage":{"web_search":{"num_requests":1},"image_gen":null},"prompt_cache_options":{"mode":"explicit","ttl":"30m"},"prompt_cache_diagnostics":{"type":"cache_hit"},` + moderation
	for name, c := range map[string]struct {
		api, more, want string
		events          []string
	}{
		"responses": {api: "responses", events: endingWith(native), want: native},
		"untold": {api: "responses", events: endingWith(`"service_tier":7`),
			want: `"service_tier":"default","user":"u","prompt_cache_retention":"24h","prompt_cache_options":{"ttl":"12h","mode":"implicit"}`},
		"auto": {api: "responses", events: endingWith(`"service_tier":"auto"`), want: `"service_tier":"default"`},
		"chat": {api: "chat", more: `,"moderation":{"model":"o"}`, want: `"service_tier":"flex",` + moderation, events: []string{
			`{"service_tier":"flex","choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}`,
			`{"choices":[],"moderation":{"input":{"type":"moderation_results","results":[` + verdict(false) + `,` + verdict(true) + `]}}}`,
			`{"choices":[],"service_tier":null,"usage":{"prompt_tokens":1,"completion_tokens":1}}`,
			`{"choices":[],"moderation":{"output":{"type":"error","code":"c","message":"m"}}}`, "[DONE]",
		}},
		"messages": {api: "messages", want: `"service_tier":"batch"`, events: []string{
			`{"type":"message","content":"ok","stop_reason":"end_turn","usage":{"input_tokens":1,"service_tier":"batch"}}`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			far := rigFor(t, c.api, c.events...)
			link := newLinkRig(t, config{})
			link.leadTo(far)
			for _, client := range []*testkit.Client{far.client(), link.near.client()} {
				post := func(mode string) testkit.HTTPReply {
					return client.Do("POST", "/v1/responses", "{"+asked+c.more+mode+"}")
				}
				plain := post("").Body
				for _, response := range []rawjson.Value{
					plain, client.Do("GET", "/v1/responses/"+plain.Get("id").Str(), "").Body,
					post(`,"stream":true`).Turn().Last().Get("response"), post(`,"stream":true,"background":true`).Turn().Last().Get("response"),
				} {
					wantWhole[responses.Response](t, response)
					for _, m := range rawjson.Value("{" + c.want + "}").Object() {
						if got := response.Get(m.Name); string(got) != string(m.Value) {
							t.Errorf("%s is %s, want %s, in %s", m.Name, got, m.Value, response)
						}
					}
				}
			}
		})
	}
}

func TestCompactionSaysItsTier(t *testing.T) {
	c := rigFor(t, "responses", endingWith(`"service_tier":"flex"`)...).client()
	if reply := c.Do("POST", "/v1/responses/compact", `{"model":"m","input":"go"}`).Body; reply.Get("service_tier").Str() != "flex" {
		t.Errorf("got %s", reply)
	}
}

// scored returns a Chat Completions chunk with content and the entries of its logprobs.
func scored(content, entries string) string {
	return fmt.Sprintf(`{"choices":[{"delta":{"content":%q},"logprobs":{"content":[%s]}}]}`, content, entries)
}

func entriesFor(tokens ...string) string {
	for i, token := range tokens {
		tokens[i] = fmt.Sprintf(`{"token":%q,"logprob":-1}`, token)
	}
	return strings.Join(tokens, ",")
}

func tokensIn(logprobs rawjson.Value) (tokens string) {
	for entry := range logprobs.Elements() {
		tokens += entry.Get("token").Str() + "|"
	}
	return tokens
}

func TestLogprobsComeBack(t *testing.T) {
	each := func(event func(token string) string, tokens ...string) (events []string) {
		for _, token := range tokens {
			events = append(events, event(token))
		}
		return events
	}
	chunk := func(token string) string { return scored(token, entriesFor(token)) }
	delta := func(token string) string {
		return fmt.Sprintf(`{"type":"response.output_text.delta","output_index":0,"delta":%q,"logprobs":[%s]}`, token, entriesFor(token))
	}
	message := func(tokens ...string) string {
		text := strings.Join(tokens, "")
		return fmt.Sprintf(`{"type":"message","content":[{"type":"output_text","text":%q,"logprobs":[%s]}]}`, text, entriesFor(tokens...))
	}
	stop, completed := testkit.Finish("stop"), `{"type":"response.completed"}`
	for name, events := range map[string][]string{
		"chat":                  append(each(chunk, "a", "b"), stop),
		"chat at the limit":     append(each(chunk, "a", "b"), testkit.Finish("length")),
		"chat before the text":  {scored("", entriesFor("a")), scored("ab", entriesFor("b")), stop},
		"chat after the text":   {chunk("a"), scored("b", ""), scored("", entriesFor("b")), stop},
		"chat with tags":        append(each(chunk, "<think>", "a", "</think>", "a", "b"), stop),
		"chat with empty tags":  append(each(chunk, "<think>", "</think>", "a", "b"), stop),
		"chat with a call":      append(each(chunk, "a", "b"), `{"choices":[{"delta":{"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]},"logprobs":{"content":[`+entriesFor("{}")+`]}}]}`, stop),
		"chat whole":            {`{"choices":[{"message":{"reasoning":"so","content":"ab"},"logprobs":{"content":[` + entriesFor("so", "a", "b") + `]},"finish_reason":"stop"}]}`},
		"responses":             append(each(delta, "a", "b"), completed),
		"responses with tags":   append(each(delta, "<think>", "a", "</think>", "a", "b"), completed),
		"responses made up":     testkit.WithoutDeltas(message("a", "b")),
		"responses whole tags":  testkit.WithoutDeltas(message("<think>", "so", "</think>", "a", "b")),
		"responses stops early": {delta("a"), `{"type":"response.output_text.done","output_index":0,"text":"ab","logprobs":[` + entriesFor("a", "b") + `]}`, completed},
	} {
		t.Run(name, func(t *testing.T) {
			c := rigFor(t, strings.Fields(name)[0], events...).client()
			turn := c.Do("POST", "/v1/responses", `{"model":"m","input":"go","stream":true}`).Turn()
			got := map[string]string{}
			for _, event := range turn {
				wantWhole[responses.ResponseStreamEventUnion](t, event)
				holder := event.Get("part").Or(event.Get("item", "content").First()).Or(event)
				got[event.Get("type").Str()] += tokensIn(holder.Get("logprobs"))
			}
			for item := range c.Do("GET", "/v1/responses/"+turn.ID(), "").Body.Get("output").Elements() {
				got["stored"] += tokensIn(item.Get("content").First().Get("logprobs"))
			}
			if name == "chat after the text" { // No text is left for a delta to carry them with.
				got["response.output_text.delta"] += "b|"
			}
			for _, place := range []string{"response.output_text.delta", "response.output_text.done", "response.content_part.done", "response.output_item.done", "stored"} {
				if got[place] != "a|b|" {
					t.Errorf("%s has the tokens %q", place, got[place])
				}
			}
		})
	}
}

func TestChatCitationsComeBack(t *testing.T) {
	const want = `[{"type":"url_citation","url":"u","title":"t","start_index":1,"end_index":2}]`
	cite := testkit.Chunk(`{"annotations":[{"type":"url_citation","url_citation":{"url":"u","title":"t","start_index":1,"end_index":2}},{"type":"file"}]}`)
	text, call := testkit.Chunk(`{"content":"ok"}`), testkit.Chunk(`{"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]}`)
	for _, chunks := range [][]string{{cite, text}, {text, cite}, {text, call, cite}} {
		c := rigFor(t, "chat", slices.Concat(chunks, []string{testkit.Finish("stop")})...).client()
		reply := c.Do("POST", "/v1/responses", `{"model":"m","input":"go"}`).Body
		if got := reply.Get("output").First().Get("content").First().Get("annotations"); string(got) != want {
			t.Errorf("%s gave %s", chunks, got)
		}
	}
}
