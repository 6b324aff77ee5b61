package main

import (
	"bufio"
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

func shellArguments(command string) string {
	return fmt.Sprintf(`{"cmd":%s,"login":false}`, rawjson.Quote(command))
}

func shell(id, command string) string {
	return testkit.Call(id, "exec_command", shellArguments(command))
}

// metric returns the sum of the series that start with a prefix.
func (s *server) metric(prefix string) (sum int) {
	for line := range strings.Lines(string(s.client("k").Do(http.MethodGet, "/metrics", "").Body)) {
		if strings.HasPrefix(line, "statefuld_"+prefix) {
			sum += rawjson.Value(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):])).Count()
		}
	}
	return sum
}

func TestCodexGoesIncrementalWithTheExactContext(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		thread := func(up *testkit.Upstream, url string) (*testkit.Codex, testkit.Answer, string) {
			const reasoning = `{"type":"reasoning","summary":[{"type":"summary_text","text":"plan"}],"encrypted_content":"SEALED"}`
			up.Then(testkit.Stream(testkit.WithoutDeltas(reasoning, shell("a", "echo one"), shell("b", "echo two"))...))
			up.Always(testkit.Stream(testkit.WithoutDeltas(testkit.Assistant("你好 there"))...))
			codex := o.Start(t, url)
			codex.Say("first")
			last, body := codex.Say("second"), up.Last().Body
			volatile := regexp.MustCompile(`Chunk ID: \w+|Wall time: [\d.]+|/arg0/[\w-]+`)
			return codex, last, volatile.ReplaceAllString(fmt.Sprint(body.Get("instructions").Str(), string(body.Get("tools")), testkit.Transcript(body.Get("input"))), "")
		}
		up, direct := testkit.NewUpstream(t), testkit.NewUpstream(t)
		s := startServer(t, "--upstream", up.URL, "--store", testkit.NewRedis(t).URL)
		codex, answer, rebuilt := thread(up, s.URL+"/v1")
		if answer.Text != "你好 there" || answer.Tokens != 3*18 || strings.Contains(codex.Stderr(), "without active item") {
			t.Errorf("deltas %q and %d tokens; %s", answer.Text, answer.Tokens, codex.Stderr())
		}
		// A second socket would start with a full upload.
		if sockets, full, incremental := s.metric("open_sockets"), s.metric(`turns_total{mode="full"`), s.metric(`turns_total{mode="incremental"`); sockets != 1 || full != 1 || incremental != 3 {
			t.Errorf("%d sockets, %d full and %d incremental requests; want the prewarm alone to be full", sockets, full, incremental)
		}
		codex.Stop()

		o.Sockets = false
		if _, alone, own := thread(direct, direct.URL); alone.Text != "" || own != rebuilt || !bytes.Contains(up.Last().Body, []byte("SEALED")) {
			t.Errorf("by itself Codex got the deltas %q, and sent\n…%s\nThrough statefuld the upstream got\n…%s", alone.Text, own[len(own)-600:], rebuilt[len(rebuilt)-600:])
		}
	})
}

func TestCodexActsOnFailures(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up := testkit.NewUpstream(t)
		codex := o.Start(t, startServer(t, "--upstream", up.URL).URL+"/v1")
		halfCall := testkit.Events(shell("a", "touch half-a-call now"))[:3]
		up.Then(testkit.Stream(halfCall...), func(w http.ResponseWriter, r testkit.Request) {
			w.Header().Set("Retry-After", "1")
			testkit.Refuse(http.StatusTooManyRequests, "slow down")(w, r)
		})
		if answer := codex.Say("a"); answer.Text != "answer 3" || bytes.Contains(up.Last().Body, []byte("half-a-call")) {
			t.Errorf("after a cut and a rate limit: %q, %s", answer.Text, answer.Turn)
		}
		up.Then(testkit.Refuse(400, "no such model"), testkit.Refuse(400, "Prompt too long"), testkit.Say("THE GIST"))
		if answer := codex.Say("b"); !strings.Contains(answer.Turn.Get("error", "message").Str(), "no such model") {
			t.Errorf("a refusal showed as %s", answer.Turn)
		}
		codex.Say("c")
		if codex.Say("d"); !bytes.Contains(up.Last().Body, []byte("THE GIST")) || slices.Contains(testkit.Transcript(up.Last().Body.Get("input")), "assistant: answer 3") {
			t.Error("an overflow did not make it compact")
		}
	})
}

func TestCodexCompactsRemotely(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up := testkit.NewUpstream(t)
		o.Provider = "OpenAI"
		codex := o.Start(t, startServer(t, "--upstream", up.URL).URL+"/v1")
		up.Then(testkit.Say("at length"), testkit.Say("THE GIST"))
		codex.Say("one")
		compacted := codex.Compact()
		if !bytes.Contains(up.Last().Body, []byte("about to be replaced by a summary")) {
			t.Fatalf("statefuld was not asked to compact: %s", compacted.Turn)
		}
		if answer, sent := codex.Say("two"), string(up.Last().Body); answer.Text != "answer 3" || !strings.Contains(sent, "THE GIST") || strings.Contains(sent, `"at length"`) {
			t.Errorf("%q from %q", answer.Text, testkit.Transcript(up.Last().Body.Get("input")))
		}
	})
}

// callOffered calls the offered function whose name holds part, with some reasoning.
func callOffered(t *testing.T, part, arguments string) testkit.Reply {
	return func(w http.ResponseWriter, r testkit.Request) {
		id := fmt.Sprint("call_", r.N)
		for tool := range r.Body.Get("tools").Elements() {
			name := tool.Get("function", "name").Or(tool.Get("name")).Str()
			switch {
			case tool.Get("type").Str() != "function":
				t.Errorf("a strict server would refuse %.100s", tool)
			case !strings.Contains(name, part):
			case tool.Get("function") == nil:
				testkit.Stream(testkit.Events(`{"type":"reasoning","summary":[],"content":[{"type":"reasoning_text","text":"THOUGHT"}]}`, testkit.Call(id, name, arguments))...)(w, r)
				return
			default:
				testkit.Stream(testkit.Chunk(`{"reasoning_content":"THOUGHT"}`),
					testkit.Chunk(`{"tool_calls":[{"index":0,"id":%q,"function":{"name":%q,"arguments":%s}}]}`, id, name, rawjson.Quote(arguments)), testkit.Finish("tool_calls"))(w, r)
				return
			}
		}
		t.Errorf("no tool like %s is offered", part)
		testkit.Say("no such tool")(w, r)
	}
}

func eachDialect(t *testing.T, test func(t *testing.T, o testkit.CodexOptions, up *testkit.Upstream, url string)) {
	t.Parallel()
	for _, api := range []string{"responses", "chat"} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
				up := testkit.NewUpstream(t)
				test(t, o, up, startServer(t, "--upstream", up.URL, "--upstream-api", api, "--profile", "plain").URL+"/v1")
			})
		})
	}
}

func TestCodexToolsOnAPlainUpstream(t *testing.T) {
	eachDialect(t, func(t *testing.T, o testkit.CodexOptions, up *testkit.Upstream, url string) {
		self, err := os.Executable()
		testkit.Must(t, err)
		var picture bytes.Buffer
		testkit.Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
		testkit.Must(t, os.WriteFile(filepath.Join(o.Dir, "a.png"), picture.Bytes(), 0o600))
		o.Model, o.Config = "gpt-5.5", fmt.Sprintf("[mcp_servers.tides]\ncommand = %q\nrequired = true\nenv = { %s = \"mcp\" }\n", self, roleVariable)

		up.Then(
			callOffered(t, "apply_patch", `{"input":"*** Begin Patch\n*** Add File: made\n+BY PATCH\n*** End Patch\n"}`),
			callOffered(t, "exec_command", shellArguments("tr A-Z a-z < made")),
			callOffered(t, "view_image", fmt.Sprintf(`{"path":%q}`, filepath.Join(o.Dir, "a.png"))),
			callOffered(t, "tool_search", `{"query":"high tide"}`),
			callOffered(t, "high_tide", `{}`))
		answer, sent := o.Start(t, url).Say("go"), string(up.Last().Body)
		for _, want := range []string{"by patch", "data:image/", "AT NOON"} {
			if !strings.Contains(sent, want) {
				t.Errorf("%s never reached the model: …%s", want, sent[len(sent)-1500:])
			}
		}
		if answer.Text != "answer 6" || strings.Count(sent, "THOUGHT") != 5 || answer.Reasoning != strings.Repeat("THOUGHT", 5) {
			t.Errorf("%+v, with %d thoughts sent back", answer, strings.Count(sent, "THOUGHT"))
		}
	})
}

func TestCodexSubAgentOnAPlainUpstream(t *testing.T) {
	eachDialect(t, func(t *testing.T, o testkit.CodexOptions, up *testkit.Upstream, url string) {
		o.Model = "gpt-5.6-sol" // whose tools are all in an additional_tools item
		tasked := make(chan struct{}, 16)
		up.Then(callOffered(t, "spawn_agent", `{"task_name":"helper","message":"COUNT THE BEANS","fork_turns":"none"}`))
		up.Always(func(w http.ResponseWriter, r testkit.Request) {
			if bytes.Contains(r.Body, []byte("COUNT THE BEANS")) && !bytes.Contains(r.Body, []byte("call_1")) {
				tasked <- struct{}{}
			}
			testkit.Say("fine")(w, r)
		})
		if answer := o.Start(t, url).Say("go"); !strings.HasPrefix(answer.Text, "fine") {
			t.Errorf("%+v", answer)
		}
		testkit.Eventually(t, "the sub-agent's model gets its task", func() bool { return len(tasked) > 0 })
	})
}

// serveMCP is an MCP server with one tool.
func serveMCP(in io.Reader, out io.Writer) {
	for lines := bufio.NewScanner(in); lines.Scan(); {
		request, result := rawjson.Value(lines.Bytes()), `{}`
		switch request.Get("method").Str() {
		case "initialize":
			result = fmt.Sprintf(`{"protocolVersion":%s,"capabilities":{"tools":{}},"serverInfo":{"name":"tides","version":"1"}}`, request.Get("params", "protocolVersion"))
		case "tools/list":
			result = `{"tools":[{"name":"high_tide","description":"Tells the time of high tide.","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}`
		case "tools/call":
			result = `{"content":[{"type":"text","text":"AT NOON"}]}`
		}
		if id := request.Get("id"); id != nil {
			fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", id, result)
		}
	}
}
