package httpapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// A thinkingUpstream is one API in which a model thinks THOUGHT, signs it with SIGNATURE, and calls a tool.
type thinkingUpstream struct {
	name         string
	options      upstream.Options
	search       Search
	behindLink   bool
	thinkAndCall func(callID, tool, arguments string) testkit.Reply
	signed       string // how the signature must come back
}

var (
	thinkingNative = thinkingUpstream{
		name: "native", options: upstream.Options{Profile: "native"}, signed: `"encrypted_content":"SIGNATURE"`,
		thinkAndCall: responsesThought(`"summary":[{"type":"summary_text","text":"THOUGHT"}]`),
	}
	thinkingPlain = thinkingUpstream{
		name: "plain", options: upstream.Options{Profile: "plain"}, signed: `"encrypted_content":"SIGNATURE"`,
		thinkAndCall: responsesThought(`"summary":[],"content":[{"type":"reasoning_text","text":"THOUGHT"}]`),
	}
	thinkingChat = thinkingUpstream{
		name: "chat", options: upstream.Options{API: "chat"}, signed: `"thought_signature":"SIGNATURE"`, thinkAndCall: chatThought,
	}
	thinkingMessages = thinkingUpstream{
		name: "messages", options: upstream.Options{API: "messages"}, signed: `"signature":"SIGNATURE"`, thinkAndCall: messagesThought,
	}
	thinkingLink = thinkingUpstream{
		name: "link", options: thinkingMessages.options, behindLink: true, signed: thinkingMessages.signed, thinkAndCall: messagesThought,
	}
)

// serve starts a server in front of a model, and returns its URL.
func (u thinkingUpstream) serve(t *testing.T, model testkit.Reply) (url string, up *testkit.Upstream) {
	if u.behindLink {
		link := newLinkRig(t, config{Options: Options{Search: u.search}, upstream: u.options})
		url, up = link.near.url, link.up
	} else {
		r := newRig(t, config{Options: Options{Search: u.search}, upstream: u.options})
		url, up = r.url, r.up
	}
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		if r.Method != http.MethodPost {
			fmt.Fprint(w, `{"data":[]}`)
			return
		}
		model(w, r)
	})
	return url, up
}

// A cue is the reply to a request that has a text in it.
type cue struct {
	text  string
	reply testkit.Reply
}

// onCues is a model that follows the first cue that fits, and otherwise greets.
func onCues(cues ...cue) testkit.Reply {
	return func(w http.ResponseWriter, r testkit.Request) {
		for _, c := range cues {
			if strings.Contains(string(r.Body), c.text) {
				c.reply(w, r)
				return
			}
		}
		testkit.Say("Hi.")(w, r)
	}
}

func responsesThought(text string) func(callID, tool, arguments string) testkit.Reply {
	return func(callID, tool, arguments string) testkit.Reply {
		thought := `{"type":"reasoning",` + text + `,"encrypted_content":"SIGNATURE"}`
		return testkit.Stream(testkit.WithoutDeltas(thought, testkit.Call(callID, tool, arguments))...)
	}
}

func chatThought(callID, tool, arguments string) testkit.Reply {
	return testkit.Stream(
		testkit.Chunk(`{"reasoning_content":"THOU"}`),
		testkit.Chunk(`{"reasoning_content":"GHT"}`),
		testkit.Chunk(`{"tool_calls":[{"index":0,"id":%q,"type":"function","function":{"name":%q,"arguments":%s},`+
			`"extra_content":{"google":{"thought_signature":"SIGNATURE"}}}]}`, callID, tool, rawjson.Quote(arguments)),
		testkit.Finish("tool_calls"), "[DONE]")
}

func messagesThought(callID, tool, arguments string) testkit.Reply {
	return testkit.Stream(
		testkit.MessageEvents("")[0],
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"THOU"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"GHT"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"SIGNATURE"}}`,
		`{"type":"content_block_stop","index":0}`,
		fmt.Sprintf(`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":%q,"name":%q,"input":{}}}`, callID, tool),
		fmt.Sprintf(`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":%s}}`, rawjson.Quote(arguments)),
		`{"type":"content_block_stop","index":1}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":7}}`,
		`{"type":"message_stop"}`)
}
