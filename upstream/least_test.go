package upstream

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

// refusing returns a client whose upstream refuses each body that complain has words for.
func refusing(t *testing.T, o Options, complain func(body rawjson.Value) string) (*Client, *testkit.Upstream) {
	t.Helper()
	up := testkit.NewUpstream(t)
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		if words := complain(r.Body); words != "" {
			testkit.Refuse(http.StatusBadRequest, words)(w, r)
		} else {
			testkit.Say("fine")(w, r)
		}
	})
	return newClient(t, up.URL, o), up
}

func when(isBroken bool, words string) string {
	if isBroken {
		return words
	}
	return ""
}

// shots returns a message with an image for each name.
func shots(names ...string) string {
	var parts []string
	for _, name := range names {
		parts = append(parts, `{"type":"input_image","image_url":"data:image/png;base64,`+name+`"}`)
	}
	return `{"role":"user","content":[` + strings.Join(parts, ",") + `]}`
}

func wantSent(t *testing.T, up *testkit.Upstream, present, absent string) {
	t.Helper()
	body := string(up.Last().Body)
	for word := range strings.FieldsSeq(present + " " + absent) {
		if want := slices.Contains(strings.Fields(present), word); strings.Contains(body, word) != want {
			t.Errorf("%s should be sent: %v, in %s", word, want, body)
		}
	}
}

func TestOnlyABadImageIsLeftOut(t *testing.T) {
	for _, words := range []string{
		"Could not process image", "image exceeds 5 MB maximum", "Invalid image data", "Unsupported MIME type: image/heic",
		"cannot identify image file", "The image is too tall: height 9000px", "图片输入格式/解析错误",
		"The image data you provided does not represent a valid image.", "Error while downloading https://example.com/a.png.",
		"absolute aspect ratio must be smaller than 200", "Exceeded limit on max bytes per data-uri item : 10485760",
		"Your input image may contain content that is not allowed by our safety system.",
	} {
		c, up := refusing(t, Options{API: "chat"}, func(body rawjson.Value) string { return when(bytes.Contains(body, []byte("BAD")), words) })
		history := []string{shots("OLD"), shots("BAD"), shots("A1", "A2", "A3", "A4")}
		follow(c, asCodex(request(`{}`, history...))).want(t, 6, "bad_image")
		follow(c, asCodex(request(`{}`, append(history[1:], shots("NEW"))...))).want(t, 1, "bad_image")
		wantSent(t, up, "A1 A2 A3 A4 NEW", "BAD")
		follow(c, request(`{}`, shots("BAD"))).wantError(t, 1, words)
	}
}

func TestARefusalNamesItsImages(t *testing.T) {
	c, up := refusing(t, Options{API: "messages"}, func(body rawjson.Value) string {
		i := slices.IndexFunc(slices.Collect(body.Get("messages").First().Get("content").Elements()), func(block rawjson.Value) bool {
			return bytes.Contains(block, []byte("BAD"))
		})
		return when(i >= 0, fmt.Sprintf("messages.0.content.%d.image.source.base64.data: over 8000 pixels", i))
	})
	follow(c, asCodex(request(`{}`, shots("BAD1", "GOOD1", "BAD2", "GOOD2")))).want(t, 3, "bad_image")
	wantSent(t, up, "GOOD1 GOOD2", "BAD")
}

func TestBadImagesThatCannotBeFoundBlindNoLaterTurn(t *testing.T) {
	c, up := refusing(t, Options{API: "chat"}, func(body rawjson.Value) string { return when(bytes.Contains(body, []byte("BAD")), "corrupt image") })
	history := []string{shots("BAD1", "BAD2", "BAD3")}
	follow(c, asCodex(request(`{}`, history...))).want(t, 6, "bad_image")
	follow(c, asCodex(request(`{}`, append(history, shots("NEW"))...))).want(t, 1, "bad_image")
	wantSent(t, up, "NEW", "BAD")
}

func TestTheOldestImagesMakeRoom(t *testing.T) {
	for _, words := range []string{
		"Too many images in request", "At most 6 image(s) may be provided in one request.", "You have sent 7 images, but the limit is 6",
		"Exceeded maximum number of images (6) allowed in the request.", "image count exceeds the limit",
		"It has 7 image parts but the model only supports up to 6.", "Exceeded limit on max data-uri per request: 6", "no more than six images can be attached",
	} {
		c, up := refusing(t, Options{API: "chat"}, func(body rawjson.Value) string { return when(bytes.Count(body, []byte("base64,")) > 6, words) })
		var history []string
		var before []byte
		calls, changes := 0, 0
		for i := range 14 {
			history = append(history, testkit.Assistant("next"), shots(fmt.Sprintf("SHOT%02d", i)))
			calls += follow(c, request(`{}`, history...)).calls
			wantSent(t, up, fmt.Sprintf("SHOT%02d", i), "")
			if !bytes.HasPrefix(up.Last().Body, before) {
				changes++
			}
			before = bytes.TrimSuffix(up.Last().Body, []byte("]}"))
		}
		if calls != 15 || changes != 3 {
			t.Errorf("%s: 14 turns took %d calls, and changed their start %d times", words, calls, changes)
		}
		history = append(history, testkit.Assistant("next"), shots("B1", "B2", "B3"), shots("B4", "B5", "B6"))
		follow(c, request(`{}`, history...)).want(t, 1, "fewer_images")
		wantSent(t, up, "B1 B6", "SHOT")
		if o := follow(c, request(`{}`, shots("1", "2", "3", "4", "5", "6", "7"))); o.err == nil {
			t.Errorf("%s: a program lost some of its new images: %+v", words, o)
		}
	}
}

func TestTextOnlyIsCodexsLastTry(t *testing.T) {
	c, _ := refusing(t, Options{API: "chat"}, func(body rawjson.Value) string { return when(bytes.Contains(body, []byte("SHOT")), "No.") })
	r := request(`{}`, shots("SHOT"), testkit.User("two"))
	follow(c, r).wantError(t, 2, "No.")
	follow(c, asCodex(r)).want(t, 3, "text_only")
}

func TestVagueWordsCostOnlySomeImages(t *testing.T) {
	history := []string{shots("OLD1"), shots("OLD2"), testkit.Assistant("seen"), shots("NEW")}
	for _, words := range []string{"No.", "the picture was rejected"} {
		for adaptation, c := range map[string]struct {
			isRefused       func(body []byte) bool
			present, absent string
		}{
			"fewer_images": {func(body []byte) bool { return bytes.Count(body, []byte("base64,")) > 2 }, "OLD2 NEW", "OLD1"},
			"bad_image":    {func(body []byte) bool { return bytes.Contains(body, []byte("NEW")) }, "OLD1 OLD2", "NEW"},
			"text_only":    {func(body []byte) bool { return bytes.Contains(body, []byte("base64,")) }, "", "OLD NEW"},
		} {
			client, up := refusing(t, Options{API: "chat"}, func(body rawjson.Value) string { return when(c.isRefused(body), words) })
			follow(client, asCodex(request(`{}`, history...)))
			follow(client, asCodex(request(`{}`, history...))).want(t, 1, adaptation)
			wantSent(t, up, c.present, c.absent)
		}
	}
}

func TestAModelThatSaysItTakesNoImagesIsBelieved(t *testing.T) {
	c, _ := refusing(t, Options{API: "chat"}, func(body rawjson.Value) string {
		return when(bytes.Contains(body, []byte("SHOT")), "This model does not support images.")
	})
	follow(c, asCodex(request(`{}`, shots("SHOT1", "SHOT2")))).want(t, 2, "text_only")
}

func TestARefusalThatMayPassMustComeTwice(t *testing.T) {
	c, up := refusing(t, Options{API: "chat"}, func(rawjson.Value) string { return "" })
	for _, words := range []string{"Provider returned error", "Timeout while downloading the image", "Image input is temporarily off"} {
		up.Then(testkit.Refuse(http.StatusBadRequest, words))
		follow(c, asCodex(request(`{}`, shots("SHOT")))).want(t, 2, "")
	}
}

func TestA413MayBeAboutImages(t *testing.T) {
	for words, adaptation := range map[string]string{"Too many images": "fewer_images", "image exceeds 5 MB maximum": "bad_image"} {
		c, up := refusing(t, Options{API: "chat"}, func(rawjson.Value) string { return "" })
		up.Then(testkit.Refuse(http.StatusRequestEntityTooLarge, words))
		follow(c, asCodex(request(`{}`, shots("ONE", "TWO")))).want(t, 2, adaptation)
	}
}

func TestACallSaysHowManyImagesWereRefused(t *testing.T) {
	c, _ := refusing(t, Options{API: "chat"}, func(body rawjson.Value) string { return when(bytes.Contains(body, []byte("BAD")), "corrupt image") })
	history := []string{shots("GOOD")}
	for want := 1; want <= 2; want++ {
		history = append(history, shots(fmt.Sprint("BAD", want)))
		got, r := 0, asCodex(request(`{}`, history...))
		r.Needs.Attended, r.OnAccept = true, func(call Call) { got = call.BadImages }
		if _, err := c.Ask(t.Context(), r, nil); err != nil || got != want {
			t.Errorf("%d bad images, want %d: %v", got, want, err)
		}
	}
}

func TestJSONIsAskedForInWordsWhereNoFormatIsTaken(t *testing.T) {
	for format, calls := range map[string]int{`{"type":"json_schema","name":"n","schema":{"type":"object"}}`: 3, `{"type":"json_object"}`: 2} {
		up := testkit.NewUpstream(t)
		up.Always(func(w http.ResponseWriter, r testkit.Request) {
			if r.Body.Get("response_format") != nil {
				testkit.Refuse(http.StatusBadRequest, "Function calling with a response mime type: 'application/json' is unsupported")(w, r)
			} else {
				testkit.Say("{}")(w, r)
			}
		})
		c, r := newClient(t, up.URL, Options{API: "chat"}), request(`{"text":{"format":`+format+`}}`, testkit.User("go"))
		follow(c, r).want(t, calls, "json_object")
		wantSent(t, up, "JSON", "response_format")
		up.Then(testkit.Say("no JSON"))
		if o := follow(c, r); o.err == nil {
			t.Errorf("%s: the answer was not checked", format)
		}
	}
}

func TestOurOwnLimitIsLowered(t *testing.T) {
	for words, want := range map[string]int{
		"max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for claude-3-5-haiku-20241022": 8192,
		"Range of max_tokens should be [1,16384]":                                                                    16384,
		"Your request exceeded model token limit: 40000 (requested: 56000)":                                          14000,
		"max_tokens must be 8192 or fewer":                                                                           8192,
		"The maximum tokens you requested exceeds the model limit of 8192.":                                          8192,
		"It has a maxOutputTokens value of 32000 but the supported range is from 1 (inclusive) to 8193 (exclusive).": 8192,
		"max_tokens is too large":                                                                                    8000,
		"input length and `max_tokens` exceed context limit: 184000 + 32000 > 200000":                                14000,
		"This endpoint's maximum context length is 32,000 tokens. However, you requested about 48000 tokens (15000 of text input, 1000 of tool input, 32000 in the output).": 14000,
		"'max_tokens' is too large: 32000. This model's maximum context length is 40000 tokens and your request has 24000 input tokens (32000 > 40000 - 24000).":             14000,
		"input length and `max_tokens` exceed context limit: 199000 + 32000 > 200000":                                                                                        0,
		"prompt is too long: 210000 tokens > 200000 maximum":                                                                                                                 0,
	} {
		c, up := refusing(t, Options{API: "messages"}, func(body rawjson.Value) string { return when(body.Get("max_tokens").Count() == 32000, words) })
		r := request(`{}`, testkit.User("a long question"))
		o := follow(c, r)
		if want == 0 {
			if o.calls != 1 || !o.isOverflow() {
				t.Errorf("%s: %+v", words, o)
			}
			continue
		}
		if got := up.Last().Body.Get("max_tokens").Count(); got != want || o.calls != 2 {
			t.Errorf("%s: sent %d, and got %+v", words, got, o)
		}
		follow(c, r).want(t, 1, "smaller_limit")
		follow(c, request(`{"max_output_tokens":32000}`, testkit.User("a long question"))).wantError(t, 1, words)
		if follow(c, request(`{}`, testkit.User("short"))); want == 14000 && up.Last().Body.Get("max_tokens").Count() != want {
			t.Errorf("%s: a shorter context got %s", words, up.Last().Body)
		}
	}
}

func TestALimitForALongContextEndsWithIt(t *testing.T) {
	c, _ := refusing(t, Options{API: "chat", SetFields: []byte(`{"max_tokens":9000}`)}, func(body rawjson.Value) string {
		return when(body.Get("max_tokens").Count() > 4000 && bytes.Contains(body, []byte("LONG")), "input and max_tokens exceed context limit: 6000 + 9000 > 10000")
	})
	follow(c, request(`{}`, testkit.User("LONG"))).want(t, 2, "smaller_limit")
	follow(c, request(`{}`, testkit.User("ok"))).want(t, 1, "")
}

func TestTheMostNeededToolsStay(t *testing.T) {
	const fields = `{"tools":[{"type":"namespace","name":"app","tools":[{"type":"function","name":"FIRST"},{"type":"function","name":"SECOND"},` +
		`{"type":"function","name":"USED"}]},{"type":"function","name":"OWN"}]}`
	called := func(name string) []string {
		return []string{`{"type":"function_call","call_id":"c","namespace":"app","name":"` + name + `","arguments":"{}"}`, testkit.Output("c", "ok")}
	}
	for _, words := range []string{
		"Invalid 'tools': array too long. Expected an array with maximum length 3, but got an array with length 4 instead.",
		"'tools' : maximum number of items is 3", "At most 3 function declarations can be specified", "Maximum tools limit reached. 4 tools have been provided but the maximum is 3.",
		"Value at 'toolConfig.tools' failed to satisfy constraint: Member must have length less than or equal to 3", "the length of tools must be <= 3",
	} {
		c, up := refusing(t, Options{API: "chat"}, func(body rawjson.Value) string {
			return when(len(slices.Collect(body.Get("tools").Elements())) > 3, words)
		})
		follow(c, request(fields, testkit.User("go"))).wantError(t, 1, words)
		follow(c, asCodex(request(fields, called("USED")...))).want(t, 2, "fewer_tools")
		wantSent(t, up, "FIRST OWN", "SECOND")
		before := up.Last().Body.Get("tools")
		r := asCodex(request(fields, slices.Concat(called("USED"), called("FIRST"))...))
		if follow(c, r).want(t, 1, "fewer_tools"); !bytes.Equal(before, up.Last().Body.Get("tools")) || !bytes.Contains(before, []byte("USED")) {
			t.Errorf("offered %s, and then %s", before, up.Last().Body.Get("tools"))
		}
	}
}

func TestASchemaLosesOnlyWhatIsRefused(t *testing.T) {
	const fields = `{"tools":[{"type":"function","name":"f","strict":true,"parameters":{"type":"object","additionalProperties":false,` +
		`"properties":{"minimum":{"type":"array","items":{"oneOf":[{"type":"integer","maximum":5}]}}}}}]}`
	for _, c := range []struct{ refused, words, present, absent string }{
		{`"maximum":`, "tools.0.custom: For 'integer' type, property 'maximum' is not supported", `"strict":true \"maximum\":5 "minimum": "oneOf"`, ""},
		{`"oneOf"`, "Schema type 'oneOf' is not supported", `"strict":true "anyOf"`, "oneOf"},
		{`"additionalProperties":`, `Unknown name "additionalProperties" at 'tools[0].function_declarations[0].parameters'`, `\"additionalProperties\":false`, ""},
		{`"strict"`, "Too many strict tools (21). The maximum is 20.", `"additionalProperties":`, "strict"},
		{`"strict"`, "The compiled grammar is too large", `"name":"f"`, "strict"},
	} {
		client, up := refusing(t, Options{API: "chat"}, func(body rawjson.Value) string { return when(bytes.Contains(body, []byte(c.refused)), c.words) })
		follow(client, request(fields, testkit.User("go"))).want(t, 2, "loose_schemas")
		wantSent(t, up, c.present, c.absent)
	}
}

func TestACallIsAskedForInWords(t *testing.T) {
	c, up := refusing(t, Options{API: "chat"}, func(body rawjson.Value) string {
		return when(body.Get("tool_choice").Str() != "auto", "This model cannot be forced to use a tool")
	})
	for choice, words := range map[string]string{`"required"`: "one of your tools", `{"type":"function","name":"f"}`: "the tool f"} {
		follow(c, request(`{"tools":[{"type":"function","name":"f"}],"tool_choice":`+choice+`}`, testkit.User("go")))
		if system := up.Last().Body.Get("messages").First().Get("content").Str(); !strings.Contains(system, words) {
			t.Errorf("%s was sent as %s", choice, up.Last().Body)
		}
	}
}

func TestEarlierCallsAreTextOnlyWhileNoToolIsOffered(t *testing.T) {
	c, up := refusing(t, Options{API: "chat"}, func(body rawjson.Value) string {
		return when(len(callIDsOf(body)) > 0 && body.Get("tools") == nil, "Bedrock doesn't support tool calling without `tools=` param specified.")
	})
	r := request(`{}`, testkit.User("go"), testkit.Call("c", "NAME", `{"a":"ARGUMENT"}`), testkit.Output("c", "OUTPUT"), testkit.Assistant("done"), testkit.User("more"))
	follow(c, r).want(t, 2, "calls_as_text")
	wantSent(t, up, "NAME ARGUMENT OUTPUT", "tool_calls")
	r.Fields = object(`{"tools":[{"type":"function","name":"NAME"}]}`)
	follow(c, r).want(t, 1, "")
	wantSent(t, up, "tool_calls", "")
}

func TestGeminiGetsSignedCallsFromTheStart(t *testing.T) {
	up := testkit.NewUpstream(t)
	follow(newClient(t, up.URL, Options{API: "chat", Profile: "gemini"}), demanding).want(t, 1, "signed_calls")
	wantSent(t, up, "skip_thought_signature_validator", "")
}

func TestAProgramIsToldOfALostGrammarAndPrefill(t *testing.T) {
	c := newClient(t, testkit.NewUpstream(t).URL, Options{API: "messages"})
	r := request(`{"tools":[{"type":"custom","name":"x","format":{"type":"grammar","definition":"start: /./"}}]}`, testkit.User("go"), testkit.Assistant("So"))
	for isAttended, want := range map[bool]string{false: "tools[].format input.prefill", true: ""} {
		got := "no call"
		r.Needs.Attended, r.OnAccept = isAttended, func(call Call) { got = strings.Join(call.Dropped, " ") }
		if _, err := c.Ask(t.Context(), r, nil); err != nil || got != want {
			t.Errorf("dropped %q, want %q: %v", got, want, err)
		}
	}
}

func TestAProgramIsToldOfACallWithNoOutput(t *testing.T) {
	c := newClient(t, testkit.NewUpstream(t).URL, Options{API: "chat"})
	dropped := func(r Request) (names string) {
		r.Thread, r.OnAccept = "one", func(call Call) { names = strings.Join(call.Dropped, " ") }
		_, err := c.Ask(t.Context(), r, nil)
		testkit.Must(t, err)
		return names
	}
	r := request(`{}`, testkit.User("go"), testkit.Call("c", "f", "{}"), testkit.User("no"))
	for turn := range 4 { // The call moves into the part of the thread that is cached.
		if got := dropped(r); got != "input.unanswered_call" {
			t.Errorf("turn %d dropped %q", turn, got)
		}
		r.Context = append(r.Context, request(`{}`, testkit.Assistant("So"), testkit.User("on")).Context...)
	}
	r.Needs.Attended = true
	if got := dropped(r) + dropped(request(`{}`, testkit.Call("c", "f", "{}"), testkit.Output("c", "ok"))); got != "" {
		t.Errorf("Codex, or a call with its output, is told %q", got)
	}
}

func TestAFaintClueRenamesAParameter(t *testing.T) {
	for _, words := range []string{"Invalid property '$top' in tool f", "illegal character in tool schema"} {
		c, _ := refusing(t, Options{API: "chat"}, func(body rawjson.Value) string { return when(bytes.Contains(body, []byte(`"$top":`)), words) })
		follow(c, request(`{"tools":[{"type":"function","name":"f","parameters":{"type":"object","properties":{"$top":{}}}}]}`, testkit.User("go"))).want(t, 2, "parameter_names")
	}
}

func TestParametersAreRenamedAndRestored(t *testing.T) {
	const arguments = `{"rows":[{"$top":"$top"}],"a-b":1}`
	const fields = `{"tools":[{"type":"function","name":"f","parameters":{"type":"object","properties":{"a-b":{},` +
		`"rows":{"items":{"properties":{"$top":{}},"required":["$top"]}}}}}]}`
	for refused, calls := range map[string]int{`"$top"`: 2, `"a-b"`: 3} {
		up := testkit.NewUpstream(t)
		up.Always(func(w http.ResponseWriter, r testkit.Request) {
			earlier := r.Body.Get("messages").First().Get("tool_calls").First().Get("function", "arguments")
			if bytes.Contains(r.Body.Get("tools"), []byte(refused)) || bytes.Contains(earlier.Text(), []byte(refused+":")) {
				testkit.Refuse(http.StatusBadRequest, "Property keys should match a pattern")(w, r)
				return
			}
			testkit.Stream(`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"d","function":{"name":"f","arguments":`+string(earlier)+`}}]}}]}`, testkit.Finish("tool_calls"))(w, r)
		})
		r := request(fields, testkit.Call("c", "f", arguments), testkit.Output("c", "ok"))
		answer, err := newClient(t, up.URL, Options{API: "chat"}).Ask(t.Context(), r, nil)
		if err != nil || len(answer.Output) != 1 || answer.Output[0].JSON.Get("arguments").Str() != arguments || up.Last().N != calls {
			t.Errorf("after %d calls: %+v, %v", up.Last().N, answer, err)
		}
	}
}
