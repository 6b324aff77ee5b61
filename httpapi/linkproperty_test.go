package httpapi

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// The few words make different histories alike, so that a wrong match has a chance to happen.
var fewWords = rapid.SampledFrom([]string{"a", "b", "a b"})

func drawAnswer(t *rapid.T, chat bool, callID string) testkit.Reply {
	thought, text := fewWords.Draw(t, "thought"), fewWords.Draw(t, "text")
	thinks, calls := rapid.Bool().Draw(t, "thinks"), rapid.Bool().Draw(t, "calls")
	pieces := []string{
		fmt.Sprintf(`{"type":"reasoning","summary":[],"content":[{"type":"reasoning_text","text":%q}]%s}`,
			thought, rapid.SampledFrom([]string{"", `,"encrypted_content":"E"`, `,"format":"vendor"`}).Draw(t, "more")),
		testkit.Assistant(text), testkit.Call(callID, "f", "{}"),
	}
	if chat {
		pieces = []string{
			testkit.Chunk(`{"reasoning_content":%q}`, thought), testkit.Chunk(`{"content":%q}`, text),
			testkit.Chunk(`{"tool_calls":[{"index":0,"id":%q,"function":{"name":"f","arguments":"{}"}}]}`, callID),
		}
	}
	if !calls {
		pieces = pieces[:2]
	}
	if !thinks {
		pieces = pieces[1:]
	}
	if chat {
		return testkit.Stream(append(pieces, testkit.Finish("stop"))...)
	}
	return testkit.Stream(testkit.Events(pieces...)...)
}

// asClientKeeps returns an answer as some client sends it back, with a result for its call.
func asClientKeeps(t *rapid.T, output []string) (items []string) {
	drops := rapid.SampledFrom([][]string{nil, {"id", "status"}, {"format", "status"}, {"id", "encrypted_content"}}).Draw(t, "drops")
	for _, item := range output {
		items = append(items, string(rawjson.Value(item).Object().Without(drops...).Raw()))
		if callID := rawjson.Value(item).Get("call_id").Str(); callID != "" {
			items = append(items, testkit.Output(callID, fewWords.Draw(t, "result")))
		}
	}
	return items
}

// edited returns a history with one message rewritten or one more put in, or a beginning of it.
func edited(t *rapid.T, history []string) []string {
	at, history := rapid.IntRange(0, len(history)-1).Draw(t, "at"), slices.Clone(history)
	message := testkit.User(fewWords.Draw(t, "edit"))
	switch role := rawjson.Value(history[at]).Get("role").Str(); {
	case role == "assistant":
		history[at] = testkit.Assistant(fewWords.Draw(t, "edit"))
	case role == "user" && rapid.Bool().Draw(t, "cuts"):
		history = append(history[:at], message)
	case role == "user":
		history[at] = message
	default:
		history = slices.Insert(history, 0, message)
	}
	return history
}

// whatIsRead returns a request's context without the members that a model does not read.
func whatIsRead(r testkit.Request) (items []string) {
	for item := range r.Body.Get("input").Or(r.Body.Get("messages")).Elements() {
		o := item.Object().Without("id", "status")
		if item.Get("role").Str() != "" && r.Body.Get("input") != nil {
			o = o.With(rawjson.Text("content", testkit.TextOf(item.Get("content"))))
		}
		o = slices.DeleteFunc(o, func(m rawjson.Member) bool { return m.Value.Blank() })
		slices.SortFunc(o, func(a, b rawjson.Member) int { return strings.Compare(a.Name, b.Name) })
		items = append(items, string(o.Raw()))
	}
	return items
}

// Each history is sent over the link and straight to a server like the far one, and the model must read the same.
func TestTheModelReadsTheSameWithAndWithoutALink(t *testing.T) {
	for name, options := range map[string]upstream.Options{"native": {}, "plain": {Profile: "plain"}, "chat": {API: "chat"}} {
		t.Run(name, func(outer *testing.T) {
			link := newLinkRig(outer, config{upstream: options})
			direct := serve(outer, link.up.URL, config{upstream: options})
			linked, straight := link.near.client(), direct.client()
			testkit.Property(outer, 40, func(t *rapid.T) {
				histories := [][]string{{testkit.User(fewWords.Draw(t, "first"))}}
				for range rapid.IntRange(1, 12).Draw(t, "turns") {
					history := histories[len(histories)-1]
					switch rapid.SampledFrom([]string{"grow", "grow", "grow", "branch", "edit", "drop", "forget"}).Draw(t, "step") {
					case "branch":
						history = rapid.SampledFrom(histories).Draw(t, "from")
					case "edit":
						history = edited(t, history)
					case "drop":
						link.drop()
					case "forget":
						link.forget()
					}
					link.up.Always(drawAnswer(t, options.API == "chat", fmt.Sprint("call_", len(history))))
					output := postHistory(t, linked, history)
					overLink := link.up.Last()
					postHistory(t, straight, history)
					if got, want := whatIsRead(overLink), whatIsRead(link.up.Last()); !slices.Equal(got, want) {
						t.Fatalf("the model read\n%s\nwant\n%s", got, want)
					}
					histories = append(histories, slices.Concat(history, asClientKeeps(t, output), []string{testkit.User(fewWords.Draw(t, "next"))}))
				}
			})
		})
	}
}
