//go:build unix

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

// callTool answers with a call of the offered tool whose name has some part, in the API that it was called by.
func callTool(part, arguments string) testkit.Reply {
	return func(w http.ResponseWriter, r testkit.Request) {
		id, name := fmt.Sprint("call_", r.N), "not_offered"
		for tool := range r.Body.Get("tools").Elements() {
			if offered := tool.Get("name").Or(tool.Get("function", "name")).Str(); strings.Contains(offered, part) {
				name = offered
			}
		}
		events := testkit.Events(testkit.Call(id, name, arguments))
		switch {
		case strings.HasSuffix(r.URL.Path, "/chat/completions"):
			events = []string{testkit.Chunk(`{"tool_calls":[{"index":0,"id":%q,"function":{"name":%q,"arguments":%s}}]}`, id, name, rawjson.Quote(arguments)), testkit.Finish("tool_calls"), "[DONE]"}
		case strings.HasSuffix(r.URL.Path, "/messages"):
			events = []string{
				testkit.MessageEvents("")[0],
				fmt.Sprintf(`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":%q,"name":%q,"input":%s}}`, id, name, arguments),
				`{"type":"content_block_stop","index":0}`, `{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`, `{"type":"message_stop"}`,
			}
		}
		testkit.Stream(events...)(w, r)
	}
}

// The thread searches for a tool at a fallback, calls it after a resume, overflows, and finds it again after the compaction.
func TestLaunchFindsToolsThroughAnOverflow(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	testkit.Must(t, err)
	search, tide, fine := callTool("tool_search", `{"query":"high tide"}`), callTool("high_tide", `{}`), testkit.Say("fine")
	full := testkit.Refuse(http.StatusBadRequest, "The prompt is too long.")
	for api, isLinked := range map[string]bool{"chat": true, "messages": false, "responses": false} {
		t.Run(api, func(t *testing.T) {
			testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
				up, down, u := testkit.NewUpstream(t), testkit.NewUpstream(t), newLaunchUser(t, o.Program)
				script := []testkit.Reply{
					having(t, "high_tide", false, search), callTool("exec_command", `{"cmd":"seq 10000 11000"}`), fine,
					tide, having(t, "AT NOON", true, full),
					full, // The summary overflows too.
				}
				after, calls, later := []testkit.Reply{having(t, "PART", true, search), tide, having(t, "AT NOON", true, fine)}, atomic.Int32{}, atomic.Int32{}
				up.Always(func(w http.ResponseWriter, r testkit.Request) {
					switch {
					case r.Method == http.MethodGet:
						fmt.Fprint(w, `{"data":[]}`)
					case bytes.Contains(r.Body, []byte(`"type":"tool_search`)):
						testkit.Refuse(http.StatusBadRequest, "Unknown tool type: tool_search")(w, r)
					case bytes.Contains(r.Body, []byte("from the transcript of a long conversation")):
						testkit.Say("PART")(w, r)
					case int(calls.Add(1)) <= len(script):
						script[calls.Load()-1](w, r)
					default:
						after[min(int(later.Add(1)), len(after))-1](w, r)
					}
				})
				down.Always(testkit.Refuse(http.StatusPaymentRequired, "No money."))
				u.configure(fmt.Sprintf("[mcp_servers.tides]\ncommand = %q\nrequired = true\nenv = { %s = 'mcp' }\n", self, roleVariable))
				flags := []string{"--config", writeFile(t, filepath.Join(u.home, "s.toml"), fmt.Sprintf(
					"[[upstream]]\nname = 'down'\nurl = %q\n[[upstream]]\nname = 'up'\nurl = %q\napi = %q\n[[model]]\nname = 'm'\nupstream = 'down'\nfallback = ['n']\n"+
						"[[model]]\nname = 'n'\nupstream = 'up'\n[[model]]\nname = 'all'\nupstream = 'up'\ntool_search = false\n",
					down.URL, up.URL, api))}
				if isLinked {
					flags = []string{"--server", startServer(t, append(flags, "--store", "memory", "--api-key", "sk-team")...).URL}
					u.env = append(u.env, "STATEFULD_SERVER_KEY=sk-team")
				}
				u.mustExec(flags, "first")
				if log := u.mustExec(flags, "resume", "--last", "second"); !strings.Contains(log, "context is full") || later.Load() != 3 {
					t.Errorf("%d calls came after the summary: %s", later.Load(), log)
				}
				if isLinked {
					u.mustExec(append(flags, "--model", "all"), "AT NOON") // The last reply wants these words.
					if body := up.Last().Body; !bytes.Contains(body, []byte("high_tide")) {
						t.Error("tool_search = false has not reached the client")
					}
				}
			})
		})
	}
}

func TestCodexWithNoCatalogGoesOnAfterAnOverflow(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up := testkit.NewUpstream(t)
		codex := o.Start(t, startServer(t, "--upstream", up.URL, "--store", "memory").URL+"/v1")
		for range 2 {
			up.Then(testkit.Say(strings.Repeat("LONG", 1000)), testkit.Refuse(http.StatusBadRequest, "The prompt is too long."), testkit.Say("SUMMARY"), testkit.Say("fine"))
			codex.Say("one")
			if answer := codex.Say("two"); !strings.HasSuffix(answer.Text, "fine") || bytes.Contains(up.Last().Body, []byte("LONGLONG")) {
				t.Fatalf("%q: %s", answer.Text, answer.Turn)
			}
		}
	})
}

func TestLaunchRemembersANamedWindow(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up, u := listingUpstream(t), newLaunchUser(t, o.Program)
		flags := []string{"--upstream", up.URL, "--model", "a"}
		if o.Version == "0.144.4" { // The version plays no part, so one of them goes over a link.
			flags[0], flags[1] = "--server", startServer(t, "--upstream", up.URL, "--store", "memory", "--api-key", "sk-team").URL
			u.env = append(u.env, "STATEFULD_SERVER_KEY=sk-team")
		}
		up.ThenOnPost(testkit.Refuse(http.StatusBadRequest, "The maximum context length is 54321 tokens."))
		u.run(append(flags, "--", "exec", "--skip-git-repo-check", "first")...)
		up.Then(func(w http.ResponseWriter, _ testkit.Request) { fmt.Fprint(w, `{"data":[{"id":"a"}]}`) })
		up.ThenOnPost(callTool("exec_command", `{"cmd":"grep -oh 'context_window.:54321' $CODEX_HOME/statefuld-run-* | tr a-z A-Z"}`))
		if u.mustExec(flags, "second"); !bytes.Contains(up.Last().Body, []byte("CONTEXT_WINDOW")) {
			t.Error("the catalog lacks the window")
		}
	})
}

func TestCodexGoesOnAfterAnOverflowOnATerminal(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		u := newTerminalUser(t, o)
		u.up.Always(func(w http.ResponseWriter, r testkit.Request) {
			switch {
			case bytes.Contains(r.Body, []byte(`\n10001\n`)) && bytes.Contains(r.Body, []byte(`\n10999\n`)):
				testkit.Refuse(http.StatusBadRequest, "The prompt is too long.")(w, r)
			case bytes.Contains(r.Body, []byte("exec_command")) && bytes.Contains(r.Body, []byte("PIECE")):
				testkit.Say("FINE")(w, r)
			case r.Body.Get("tools").First() == nil || bytes.Contains(r.Body, []byte("from the transcript")):
				testkit.Say("PIECE")(w, r)
			default:
				callTool("exec_command", `{"cmd":"seq 10000 11000"}`)(w, r)
			}
		})
		term := u.start("--", "hello")
		term.await("\x1b]9;FINE")
		term.quit()
	})
}

// having checks whether a call has some words, and then replies.
func having(t *testing.T, words string, has bool, reply testkit.Reply) testkit.Reply {
	return func(w http.ResponseWriter, r testkit.Request) {
		if bytes.Contains(r.Body, []byte(words)) != has {
			t.Errorf("call %d has %q: %v", r.N, words, !has)
		}
		reply(w, r)
	}
}
