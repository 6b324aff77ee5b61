package upstream

import (
	"bytes"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

// demanding breaks every rule.
var demanding = request(demandingFields, picture("one"), testkit.User("two"), testkit.Call("call_0", "f", "{}"), testkit.Output("call_0", ""), testkit.User("three"))

func TestEachRefusalGetsItsAdaptationOnce(t *testing.T) {
	for _, rule := range rules {
		for nth, wording := range rule.wordings {
			t.Run(rule.adaptation+"/"+wording, func(t *testing.T) {
				up := testkit.NewUpstream(t)
				enforce(up, nth, rule)
				c := newClient(t, up.URL, Options{API: "chat"})
				first := follow(c, demanding)
				isBlind := wording == "Bad request."
				if first.err != nil || first.adapted != rule.adaptation && !isBlind {
					t.Fatalf("got %+v", first)
				}
				sent := up.Last().Body
				follow(c, demanding).want(t, 1, first.adapted)
				if !bytes.Equal(sent, up.Last().Body) || !bytes.Contains(sent, []byte("SCHEMA")) {
					t.Errorf("first\n%s\nand then\n%s", sent, up.Last().Body)
				}
			})
		}
	}
}

func TestWhoALessonIsFor(t *testing.T) {
	for adaptation, callsOfOtherThread := range map[string]int{"alternate_roles": 1, "text_only": 2} {
		up := testkit.NewUpstream(t)
		enforce(up, 0, ruleFor(adaptation))
		c := newClient(t, up.URL, Options{API: "chat"})
		follow(c, demanding).want(t, 2, adaptation)

		otherThread, otherTenant, otherModel := demanding, demanding, demanding
		otherThread.Thread, otherTenant.Tenant, otherModel.Fields = "other", "other", object(`{"model":"other"}`)
		follow(c, otherThread).want(t, callsOfOtherThread, adaptation)
		follow(c, otherTenant).want(t, 2, adaptation)
		follow(c, otherModel).want(t, 2, adaptation)

		// Codex's thread outlives the chain, which starts anew at each full upload.
		resumed := asCodex(demanding)
		resumed.Header.Set("Thread-Id", "T")
		follow(c, resumed)
		resumed.Thread = "a new chain"
		follow(c, resumed).want(t, 1, adaptation)
	}
}

func TestProgramsGetNoWorseAnswer(t *testing.T) {
	for adaptation, r := range map[string]Request{"text_only": request(`{}`, picture("read this"))} {
		up := testkit.NewUpstream(t)
		enforce(up, 0, ruleFor(adaptation))
		c := newClient(t, up.URL, Options{API: "chat"})
		follow(c, r).wantError(t, 1, ruleFor(adaptation).wordings[0])
		follow(c, asCodex(r)).want(t, 2, adaptation)
		// The thread now has the lesson, and it must still not be used for a program.
		follow(c, r).wantError(t, 1, ruleFor(adaptation).wordings[0])
		follow(newClient(t, up.URL, Options{API: "chat", Adapt: []string{adaptation}}), r).want(t, 1, adaptation)
	}
}

// refuseWith refuses every body that has some text.
func refuseWith(up *testkit.Upstream, text, message string) {
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		if bytes.Contains(r.Body, []byte(text)) {
			testkit.Refuse(http.StatusBadRequest, message)(w, r)
		} else {
			testkit.Say("fine")(w, r)
		}
	})
}

func TestWhenANativeRequestIsLowered(t *testing.T) {
	up := testkit.NewUpstream(t)
	refuseWith(up, `"custom"`, "Unknown tool type")
	custom := request(`{"model":"m","tools":[{"type":"custom","name":"x"}]}`, testkit.User("go"))
	hosted := request(`{"model":"m","tools":[{"type":"custom","name":"x"},{"type":"web_search"}]}`, testkit.User("go"))
	follow(newClient(t, up.URL, Options{}), custom).want(t, 2, "plain")
	follow(newClient(t, up.URL, Options{Profile: "native"}), custom).wantError(t, 1, "Unknown tool")
	follow(newClient(t, up.URL, Options{}), hosted).wantError(t, 1, "Unknown tool")
	follow(newClient(t, up.URL, Options{}), asCodex(hosted)).want(t, 2, "plain")

	refuseWith(up, `"one"}]},{`, "roles must alternate")
	twoMessages := request(`{"model":"m"}`, testkit.User("one"), testkit.User("two"))
	follow(newClient(t, up.URL, Options{}), twoMessages).want(t, 2, "alternate_roles plain")
	follow(newClient(t, up.URL, Options{Adapt: []string{"alternate_roles"}}), twoMessages).want(t, 1, "alternate_roles plain")
	for _, o := range []Options{{Profile: "native", Adapt: []string{"alternate_roles"}}, {Adapt: []string{"plain"}}, {Adapt: []string{"typo"}}} {
		if _, err := New(up.URL, o); !errors.Is(err, ErrAdaptation) {
			t.Errorf("%+v: %v", o, err)
		}
	}
}

func TestNativeItemsAreAdaptedInPlace(t *testing.T) {
	const own, raw = `{"type":"reasoning","summary":[],"encrypted_content":"OWN"}`, `{"type":"reasoning","summary":[],"content":[{"text":"RAW"}]}`
	r := request(`{"model":"m"}`, picture("one"), own, raw, testkit.Call("LONG_ID", "f", "{}"), testkit.Call("b", "", "{}"),
		testkit.Output("LONG_ID", ""), testkit.Output("b", "NO SUCH TOOL"), testkit.User("two"))
	for _, c := range []struct{ refused, message, adaptation, kept string }{
		{"input_image", "This model takes no images", "text_only", "An image was left out"},
		{`"output":""`, "output must not be empty", "no_blank_text", "(no output)"},
		{"LONG_ID", "Invalid 'input[3].call_id': string too long", "short_call_ids", `"call_id"`},
		{"RAW", "Invalid 'input[2].content': array too long", "own_reasoning_only", "OWN"},
		{`"call_id":"b"`, "Invalid 'input[4].name': empty string", "own_reasoning_only", "NO SUCH TOOL"},
		{"OWN", "The encrypted content could not be verified", "own_reasoning_only", "LONG_ID"},
	} {
		up := testkit.NewUpstream(t)
		refuseWith(up, c.refused, c.message)
		o := follow(newClient(t, up.URL, Options{Profile: "native"}), r)
		if o.adapted != c.adaptation || !bytes.Contains(up.Last().Body, []byte(c.kept)) {
			t.Errorf("%s: %+v, after %s", c.message, o, up.Last().Body)
		}
	}
}

func TestOnlyPastReasoningIsLostToABadSignature(t *testing.T) {
	up := testkit.NewUpstream(t)
	refuseWith(up, "FOREIGN", "invalid_encrypted_content")
	reasoning := func(data string) string {
		return `{"type":"reasoning","summary":[],"encrypted_content":"` + data + `"}`
	}
	c, history := newClient(t, up.URL, Options{}), []string{reasoning("FOREIGN"), `{"type":"message","role":"assistant","id":"msg_theirs","content":"a"}`, testkit.User("b")}
	follow(c, request(`{}`, history...)).want(t, 2, "own_reasoning_only")
	follow(c, request(`{}`, append(history, reasoning("OWN"), testkit.User("c"))...)).want(t, 1, "own_reasoning_only")
	if sent := string(up.Last().Body); !strings.Contains(sent, "OWN") || strings.Contains(sent, "msg_theirs") {
		t.Errorf("sent %s", sent)
	}
	follow(c, request(`{}`, reasoning("OWN"), testkit.User("after a compaction"))).want(t, 1, "")
}

func TestEffortIsLeftOutOnlyIfTheNearestIsRefusedToo(t *testing.T) {
	up := testkit.NewUpstream(t)
	for _, c := range []struct{ asked, refused, message, want string }{
		{"medium", "medium", "effort must be low, high or max", "high"},
		{"minimal", "minimal", "effort must be none, low or high", "low"},
		{"xhigh", "xhigh", "bad effort", "high"},
		{"xhigh", "reasoning_effort", `"m" does not support thinking`, ""},
	} {
		refuseWith(up, c.refused, c.message)
		o := follow(newClient(t, up.URL, Options{API: "chat"}), request(`{"reasoning":{"effort":"`+c.asked+`"}}`))
		if got := up.Last().Body.Get("reasoning_effort").Str(); o.err != nil || got != c.want {
			t.Errorf("%+v: sent %q, and then %+v", c, got, o)
		}
	}
}

func TestWhatIsNotAdapted(t *testing.T) {
	const everyClue = "WORDS image roles alternate effort tool call id blank temperature max_completion_tokens"
	for _, c := range []struct {
		status  int
		message string
		options Options
		calls   int
	}{
		{400, everyClue, Options{}, 5},
		{400, "WORDS", Options{}, 2},
		{500, "WORDS: unknown error in the template", Options{}, 1},
		{500, "WORDS: roles must alternate", Options{}, 2},
		{404, "WORDS: no endpoints found that support image input", Options{}, 2},
		{401, everyClue, Options{}, 1},
		{429, everyClue, Options{}, 1},
		{400, "WORDS: API key not valid", Options{}, 1},
		{400, "WORDS: the model vision-pro does not exist", Options{}, 1},
		{400, "WORDS: with its image, the prompt is too long", Options{}, 1},
		{400, everyClue, Options{NoAutoAdapt: true}, 1},
	} {
		up := testkit.NewUpstream(t)
		up.Always(testkit.Refuse(c.status, c.message))
		c.options.API = "chat"
		follow(newClient(t, up.URL, c.options), demanding).wantError(t, c.calls, "WORDS")
	}
}

func TestAnAcceptedCallIsNeverRepeated(t *testing.T) {
	up := testkit.NewUpstream(t)
	up.Always(testkit.Stream(`{"error":{"type":"invalid_request_error","code":400,"message":"no images"}}`))
	follow(newClient(t, up.URL, Options{API: "chat"}), demanding).wantError(t, 1, "no images")
}

func TestARowThatDoesNotHelpIsUndone(t *testing.T) {
	up := testkit.NewUpstream(t)
	up.Then(testkit.Refuse(400, "message 1: blank, or an image"), testkit.Refuse(400, "message 2: blank, or an image"))
	c := newClient(t, up.URL, Options{API: "chat"})
	follow(c, demanding).want(t, 3, "text_only")

	up.Then(testkit.Refuse(400, "bad effort"))
	up.Always(testkit.Refuse(400, "against our policy"))
	follow(c, demanding).wantError(t, 3, "against our policy")
}

func TestALessonThatIsRefusedIsForgotten(t *testing.T) {
	up := testkit.NewUpstream(t)
	enforce(up, 0, ruleFor("token_limit_name"))
	c := newClient(t, up.URL, Options{API: "chat"})
	follow(c, demanding).want(t, 2, "token_limit_name")
	refuseWith(up, "max_completion_tokens", "max_completion_tokens is not supported")
	follow(c, demanding)
	follow(c, demanding).want(t, 1, "")
}

func TestFirstLessonNamesItsSetting(t *testing.T) {
	var log strings.Builder
	up := testkit.NewUpstream(t)
	enforce(up, 0, ruleFor("drop_field"), ruleFor("text_only"))
	c := newClient(t, up.URL, Options{API: "chat", Logger: slog.New(slog.NewTextHandler(&log, nil)), Advise: func(e *Error) string { return string(e.Hint) + ":" + e.Param }})
	for _, thread := range []string{"a", "b"} {
		r := demanding
		r.Thread = thread
		follow(c, r).want(t, 3, "drop_field text_only")
	}
	if strings.Count(log.String(), "drop_field:temperature") != 1 || strings.Count(log.String(), "adapt:text_only") != 1 {
		t.Errorf("the log is\n%s", &log)
	}
}

func TestCodexWaitsForAnUpstreamThatHasWorked(t *testing.T) {
	server := httptest.NewServer(testkit.NewUpstream(t))
	worked, r := newClient(t, server.URL, Options{}), request(`{}`)
	worked.outage = outage{longest: 500 * time.Millisecond, redialEvery: 10 * time.Millisecond}
	follow(worked, r).want(t, 1, "")
	worked.Close()
	server.Close()

	follow(newClient(t, server.URL, Options{}), asCodex(r)).wantError(t, 1, "cannot be reached")
	follow(worked, r).wantError(t, 1, "cannot be reached")
	if o := follow(worked, asCodex(r)); o.calls < 2 || o.err == nil {
		t.Errorf("Codex got %+v", o)
	}
}

func TestSetFieldsGiveWayToTheClient(t *testing.T) {
	up := testkit.NewUpstream(t)
	for _, c := range []struct{ set, given, want string }{
		{`{"max_tokens":7,"thinking":{"a":1}}`, `{}`, `"max_tokens":7,"thinking":{"a":1}`},
		{`{"max_output_tokens":7}`, `{}`, `"max_tokens":7`},
		{`{"max_completion_tokens":7}`, `{"max_output_tokens":9}`, `"max_tokens":9`},
		{`{"thinking":{"a":1}}`, `{"thinking":{"b":2}}`, `"thinking":{"b":2}`},
		{`{"reasoning_effort":"low"}`, `{"reasoning":{"effort":"high"}}`, `"reasoning_effort":"high"`},
		{`{"reasoning":{"enabled":true}}`, `{"reasoning":{"effort":"high"}}`, `"reasoning_effort":"high"`},
	} {
		follow(newClient(t, up.URL, Options{API: "chat", SetFields: []byte(c.set), DropFields: []string{"stream_options"}}), request(c.given))
		if want := `{` + c.want + `,"stream":true,"messages":[]}`; string(up.Last().Body) != want {
			t.Errorf("%+v: sent %s", c, up.Last().Body)
		}
	}
}

func TestRewritesThatNeedNoRefusal(t *testing.T) {
	const wakeUp = `{"type":"function_call_output","namespace":"app","name":"timer","output":"RING"}`
	const tools = `{"type":"additional_tools","tools":[{"type":"function","name":"TOOL"}]}`
	up := testkit.NewUpstream(t)
	for _, o := range []Options{{}, {Profile: "plain"}, {API: "chat"}} {
		c := newClient(t, up.URL, o)
		r := asCodex(request(`{}`, tools, wakeUp, testkit.Assistant("cut off")))
		follow(c, r).want(t, 1, "")
		sent, lowered := string(up.Last().Body), c.Profile() == "plain"
		if !strings.Contains(sent, "tool app.timer") || !strings.Contains(sent, "RING") || !strings.Contains(sent, "TOOL") || strings.Contains(sent, "Continue.") != lowered {
			t.Errorf("%s sent %s", c.Profile(), sent)
		}
		r.Header.Set("X-Codex-Turn-Metadata", `{"request_kind":"compaction"}`)
		if follow(c, r); bytes.Contains(up.Last().Body, []byte("TOOL")) {
			t.Errorf("a compaction sent %s", up.Last().Body)
		}
	}

	var history []string
	for _, id := range []string{"same", "same", "functions.shell:0", "a b", strings.Repeat("x", 65)} {
		history = append(history, testkit.Call(id, "f", "{}"), testkit.Output(id, "ok"))
	}
	follow(newClient(t, up.URL, Options{API: "chat"}), request(`{}`, history...)).want(t, 1, "")
	if ids := strings.Join(callIDsOf(up.Last().Body), " "); !regexp.MustCompile(`^same \w{9} functions\.shell:0 \w{9} \w{9}$`).MatchString(ids) {
		t.Errorf("the call ids are %s", ids)
	}
}

func TestMediaThatTheAPICannotSpellDoesNotBlockAThread(t *testing.T) {
	const bitmap = `{"role":"user","content":[{"type":"input_image","image_url":"data:image/bmp;base64,Qk0="}]}`
	up := testkit.NewUpstream(t)
	c := newClient(t, up.URL, Options{API: "messages"})
	brings, later := request(`{"model":"m"}`, bitmap), request(`{"model":"m"}`, bitmap, testkit.Assistant("no"), testkit.User("go on"))
	follow(c, brings).wantError(t, 1, "image/bmp")
	follow(c, asCodex(brings)).want(t, 1, "bad_image")
	follow(c, later).want(t, 1, "bad_image")
	follow(c, request(`{"model":"m"}`, bitmap, shots("GOOD"), testkit.User("go on"))).want(t, 1, "bad_image")
	wantSent(t, up, "GOOD", "Qk0=")
	follow(c, asCodex(request(`{"model":"m"}`, `{"role":"user","content":[{"type":"input_audio"}]}`))).want(t, 1, "text_only")
	follow(newClient(t, up.URL, Options{API: "messages", NoAutoAdapt: true}), later).wantError(t, 1, "image/bmp")
}
