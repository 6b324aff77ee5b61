package upstream

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

var threeKeys = []string{"sk-one", "sk-two", "sk-three"}

func keyOf(r testkit.Request) string {
	return cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}

// refuseKeys has an upstream answer some keys with a reply of their own.
func refuseKeys(up *testkit.Upstream, replies map[string]testkit.Reply) {
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		if reply := replies[keyOf(r)]; reply != nil {
			reply(w, r)
			return
		}
		testkit.Say("fine")(w, r)
	})
}

func TestWhatKeepsAThreadOnItsKey(t *testing.T) {
	for name, identify := range map[string]func(r *Request, thread, turn string){
		"a chain":  func(r *Request, thread, _ string) { r.Thread = thread },
		"an aside": func(r *Request, thread, _ string) { r.Thread, r.AsideOf = "", thread },
		"Codex": func(r *Request, thread, turn string) {
			*r = asCodex(*r)
			r.Header.Set("Thread-Id", thread)
			r.Thread = turn
		},
		"a cache key": func(r *Request, thread, turn string) {
			r.Fields, r.Thread = object(`{"prompt_cache_key":"`+thread+`"}`), turn
		},
		"its start": func(r *Request, thread, turn string) {
			*r = request(`{}`, testkit.User(thread), testkit.User(turn))
			r.Thread = ""
		},
	} {
		up, used := testkit.NewUpstream(t), map[string]bool{}
		one, other := newClient(t, up.URL, Options{Keys: threeKeys}), newClient(t, up.URL, Options{Keys: []string{"sk-three", "sk-one", "sk-two"}})
		for thread := range 20 {
			var got []string
			for turn, c := range []*Client{one, other} {
				r := request(`{}`, testkit.User("go"))
				identify(&r, fmt.Sprint("t", thread), fmt.Sprint(thread, turn))
				follow(c, r).want(t, 1, "")
				got = append(got, keyOf(up.Last()))
			}
			if used[got[0]] = true; got[0] != got[1] {
				t.Errorf("%s: a thread used %v", name, got)
			}
		}
		if len(used) != len(threeKeys) {
			t.Errorf("%s: the threads used %v", name, used)
		}
	}
}

func TestWhichFailuresRestAKey(t *testing.T) {
	for _, c := range []struct {
		status       int
		message      string
		moves, rests bool
	}{
		{401, "Incorrect key: sk-one, sk-two, sk-three.", true, true},
		{402, "Insufficient Balance", true, true},
		{429, "Rate limit reached on tokens per min: Limit 30000, Used 29000, Requested 2000.", true, true},
		{429, "You exceeded your current quota, please check your plan and billing details.", true, true},
		{400, "Your credit balance is too low to access the Anthropic API.", true, true},
		{400, "API key not valid. Please pass a valid API key.", true, true},
		{403, "This organization has been disabled.", true, true},
		{402, "This request requires more credits, or fewer max_tokens.", true, false},
		{403, "Your input was flagged by moderation.", false, false},
		{400, "The thing is wrong.", false, false},
		{500, "Crashed.", false, false},
	} {
		var log bytes.Buffer
		up, r := testkit.NewUpstream(t), request(`{"model":"m"}`, testkit.User("go"))
		client := newClient(t, up.URL, Options{API: "chat", Keys: threeKeys, NoAutoAdapt: true, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		follow(client, r)
		own := keyOf(up.Last())
		up.Then(testkit.Refuse(c.status, c.message))
		if o := follow(client, r); (o.err == nil) != c.moves || (keyOf(up.Last()) != own) != c.moves {
			t.Errorf("%s: got %+v", c.message, o)
		}
		follow(client, r).want(t, 1, "")
		resting := client.Health("")[0].RestingKeys
		if (keyOf(up.Last()) != own) != c.rests || (len(resting) == 1 && threeKeys[resting[0].Number-1] == own) != c.rests || strings.Contains(log.String(), "sk-") {
			t.Errorf("%s: %s went to %s, %v rest, and the log is %s", c.message, own, keyOf(up.Last()), resting, &log)
		}
	}
}

func TestARequestThatEveryKeyRefusesRestsNone(t *testing.T) {
	up := testkit.NewUpstream(t)
	c := newClient(t, up.URL, Options{API: "chat", Keys: threeKeys})
	up.Always(testkit.Refuse(400, "Unknown role: invalid api key"))
	follow(c, request(`{}`, testkit.User("go"))).wantError(t, 3, "Unknown role")
	if resting := c.Health("")[0].RestingKeys; resting != nil {
		t.Errorf("%v rest", resting)
	}
}

func TestWhenEveryKeyRestsTheClientHearsOfTheOneThatWillRecover(t *testing.T) {
	up, r := testkit.NewUpstream(t), request(`{}`, testkit.User("go"))
	c, spent := newClient(t, up.URL, Options{API: "chat", Keys: threeKeys}), testkit.Refuse(402, "Insufficient Balance")
	refuseKeys(up, map[string]testkit.Reply{"sk-one": spent, "sk-two": testkit.Refuse(429, "Slow down, sk-one and sk-three."), "sk-three": spent})
	for _, calls := range []int{3, 1} {
		o := follow(c, r)
		if o.wantError(t, calls, "key 2 of"); failure.IsLasting(o.err) || strings.Contains(o.err.Error(), "sk-") {
			t.Errorf("got %v", o.err)
		}
	}
	refuseKeys(up, nil)
	if follow(c, r).want(t, 1, ""); len(c.Health("")[0].RestingKeys) != 2 {
		t.Error("the key that has answered still rests")
	}
}

func TestListsAndCountsTryEachKeyAndRestNone(t *testing.T) {
	up, refuse := testkit.NewUpstream(t), testkit.Refuse(401, "Missing scopes.")
	c := newClient(t, up.URL, Options{Keys: threeKeys})
	reply := func(w http.ResponseWriter, _ testkit.Request) { fmt.Fprint(w, `{"data":[],"input_tokens":5}`) }
	up.Then(refuse, refuse, reply, refuse, refuse, reply)
	_, err := c.Models(t.Context(), nil)
	testkit.Must(t, err)
	if n, err := c.CountTokens(t.Context(), request(`{}`, testkit.User("go"))); n != 5 || c.Health("")[0].RestingKeys != nil {
		t.Errorf("got %d, %v", n, err)
	}
}

// signedAnswers are streams whose reasoning has the signature SIGNED.
var signedAnswers = map[string][]string{
	"responses": testkit.Events(`{"type":"reasoning","summary":[],"encrypted_content":"SIGNED"}`, testkit.Assistant("fine")),
	"chat": {
		testkit.Chunk(`{"content":"fine","extra_content":{"google":{"thought_signature":"SIGNED"}}}`), testkit.Finish("stop"), "[DONE]",
	},
	"messages": {
		`{"type":"message_start","message":{"usage":{"input_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"hm"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"SIGNED"}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"fine"}}`,
		`{"type":"content_block_stop","index":1}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`,
	},
}

// signingUpstream signs its reasoning with the caller's key. It limits the key that is put in limited.
func signingUpstream(t *testing.T, api string, isOneAccount bool, limited *string) *testkit.Upstream {
	up := testkit.NewUpstream(t)
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		own := "signed-" + keyOf(r)
		switch {
		case r.Method == http.MethodGet:
		case keyOf(r) == *limited:
			testkit.Refuse(429, "Slow down.")(w, r)
		case !isOneAccount && bytes.Count(r.Body, []byte("signed-")) != bytes.Count(r.Body, []byte(own)):
			testkit.Refuse(400, "Invalid signature.")(w, r)
		default:
			testkit.Stream(strings.Split(strings.ReplaceAll(strings.Join(signedAnswers[api], "\n"), "SIGNED", own), "\n")...)(w, r)
		}
	})
	return up
}

func TestAThreadSurvivesItsMoves(t *testing.T) {
	type turn struct {
		moves             bool
		calls, signatures int
	}
	for api := range signedAnswers {
		for isOneAccount, turns := range map[bool][]turn{
			true:  {{false, 1, 0}, {false, 1, 1}, {true, 2, 2}, {false, 1, 3}},
			false: {{false, 1, 0}, {false, 1, 1}, {true, 3, 0}, {false, 1, 1}, {true, 2, 0}, {false, 1, 1}},
		} {
			var limited string
			up := signingUpstream(t, api, isOneAccount, &limited)
			c, r := newClient(t, up.URL, Options{API: api, Keys: threeKeys}), request(`{"model":"m","reasoning":{"effort":"high"}}`)
			for i, want := range turns {
				if want.moves {
					limited = keyOf(up.Last())
				}
				got := turn{moves: want.moves}
				r.Context, r.OnEnd = append(r.Context, wire.Item{JSON: []byte(testkit.User("go"))}), func(Call) { got.calls++ }
				answer, err := c.Ask(t.Context(), r, nil)
				testkit.Must(t, err)
				if got.signatures = bytes.Count(up.Last().Body, []byte("signed-")); got != want {
					t.Errorf("%s, turn %d: got %+v, want %+v: %s", api, i, got, want, up.Last().Body)
				}
				r.Context = append(r.Context, answer.Output...)
			}
		}
	}
}

func TestARefusedTokenIsRenewedOnce(t *testing.T) {
	up, file, r := testkit.NewUpstream(t), filepath.Join(t.TempDir(), "token"), request(`{}`, testkit.User("go"))
	c := newClient(t, up.URL, Options{API: "chat", KeyCommand: KeyCommand{Args: []string{"cat", file}}})
	follow(c, asCodex(r)).wantError(t, 1, "key_command ended with exit status 1")
	testkit.Must(t, os.WriteFile(file, []byte("token-1\n"), 0o600))
	follow(c, r).want(t, 1, "")
	testkit.Must(t, os.WriteFile(file, []byte("token-2\n"), 0o600))
	refuseKeys(up, map[string]testkit.Reply{"token-1": testkit.Refuse(401, "Expired.")})
	follow(c, r).want(t, 2, "")
	up.Always(testkit.Refuse(401, "Neither token-1 nor token-2."))
	o := follow(c, r)
	if o.wantError(t, 2, "statefuld's own key"); regexp.MustCompile(`token-\d`).MatchString(o.err.Error()) {
		t.Errorf("got %v", o.err)
	}
}

func TestAFallbackAnswersWhenNoKeyIsLeft(t *testing.T) {
	for calls, o := range map[int]Options{4: {Keys: threeKeys}, 2: {KeyCommand: KeyCommand{Args: []string{"false"}}}} {
		up, spare := testkit.NewUpstream(t), testkit.NewUpstream(t)
		up.Always(testkit.Refuse(429, "Slow down."))
		c := newRouter(t, Routes{
			Providers: []Provider{{Name: "a", URL: up.URL, Options: o}, {Name: "b", URL: spare.URL}},
			Models:    []Model{{Name: "m", Provider: "a", Fallback: []string{"spare"}}, {Name: "spare", Provider: "b"}},
		})
		follow(c, request(`{"model":"m"}`, testkit.User("go"))).want(t, calls, "")
	}
}

func TestAListDoesNotRememberAFailedKeyCommand(t *testing.T) {
	up, file := testkit.NewUpstream(t), filepath.Join(t.TempDir(), "token")
	p := newClient(t, up.URL, Options{KeyCommand: KeyCommand{Args: []string{"cat", file}}}).table.Load().catchAll
	before := p.listing(t.Context(), nil).err
	testkit.Must(t, os.WriteFile(file, []byte("token-1"), 0o600))
	if after := p.listing(t.Context(), nil).err; before == nil || after != nil || keyOf(up.Last()) != "token-1" {
		t.Errorf("got %v, and then %v", before, after)
	}
}
