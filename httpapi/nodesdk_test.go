package httpapi

import (
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestNodeSDK(t *testing.T) {
	t.Parallel()
	s := newNodeSDK(t)
	for _, run := range streamedAndNot(false, "chained", "replayed") {
		s.addToolLoops(run)
	}
	s.addHostedTool(false)
	s.play("openai.js")
}

func TestVercelAISDK(t *testing.T) {
	t.Parallel()
	s := newNodeSDK(t)
	for _, run := range streamedAndNot(false, "default", "chained", "replayed") {
		s.addToolLoops(run)
	}
	s.addHostedTool(false)
	s.play("ai.js")
}

func TestAgentsSDK(t *testing.T) {
	t.Parallel()
	s := newNodeSDK(t)
	for _, socket := range []bool{false, true} {
		for _, run := range streamedAndNot(socket, "default", "chained", "replayed") {
			s.addToolLoops(run)
		}
		for _, run := range streamedAndNot(socket, "chained", "replayed") {
			for _, u := range []thinkingUpstream{thinkingChat, thinkingMessages, thinkingLink} {
				s.addLocalTools(u, run)
			}
		}
		for _, run := range streamedAndNot(socket, "replayed") {
			s.addCompaction(thinkingChat, run)
			s.addCompaction(thinkingMessages, run)
		}
		s.addHostedTool(socket)
	}
	s.play("agents.js")
}

// addToolLoops has a model on each upstream API think, call a tool, and answer from its result.
func (s *nodeSDK) addToolLoops(run nodeRun) {
	run.Scenario = "toolLoop"
	for _, u := range []thinkingUpstream{thinkingNative, thinkingPlain, thinkingChat, thinkingMessages, thinkingLink} {
		url, up := u.serve(s.t, onCues(
			cue{"SUNNY", testkit.Say("It is sunny in Zürich.")},
			cue{"What is the weather?", u.thinkAndCall("call_1", "weather", `{"city":"Zürich"}`)}))
		s.add(u.name, url, run, func(t *testing.T, report nodeReport) {
			report.want(t, "It is sunny in Zürich.", "THOUGHT", `[{"city":"Zürich"}]`)
			wantThoughtOnce(t, "the last call", up.Last(), []string{u.signed})
			wantEachOnce(t, up.Last(), "What is the weather?", "SIGNATURE", "Zürich", "SUNNY")
		})
	}
}

// addLocalTools has a model that knows only functions use the SDK's shell tool, and then its apply_patch tool.
func (s *nodeSDK) addLocalTools(u thinkingUpstream, run nodeRun) {
	const (
		command = `{"commands":["cat notes.txt"]}`
		patch   = `{"type":"update_file","path":"notes.txt","diff":"@@\n-typo\n+word\n"}`
	)
	run.Scenario = "localTools"
	url, up := u.serve(s.t, onCues(
		cue{"PATCHED", testkit.Say("It is fixed.")},
		cue{"LISTING", u.thinkAndCall("call_2", "apply_patch", patch)},
		cue{"Fix the file.", u.thinkAndCall("call_1", "shell", command)}))
	s.add(u.name, url, run, func(t *testing.T, report nodeReport) {
		report.want(t, "It is fixed.", "THOUGHTTHOUGHT", "["+command+","+patch+"]")
		wantEachOnce(t, up.Last(), "cat notes.txt", "LISTING", "-typo", "PATCHED")
		if body := string(up.Last().Body); strings.Count(body, "THOUGHT") != 2 || strings.Count(body, u.signed) != 2 {
			t.Errorf("want a signed thought for each of the two calls in %s", body)
		}
	})
}

// addHostedTool offers a tool that Chat Completions does not have. It proves that a
// program can read statefuld.dropped through the SDK, so its absence elsewhere means something.
func (s *nodeSDK) addHostedTool(socket bool) {
	for _, run := range streamedAndNot(socket, "default") {
		run.Scenario = "hostedTool"
		url, _ := thinkingChat.serve(s.t, onCues())
		s.add(thinkingChat.name, url, run, func(t *testing.T, report nodeReport) {
			if !slices.Contains(report.Dropped, "tools.web_search") {
				t.Errorf("statefuld.dropped has %q, want the search tool", report.Dropped)
			}
		})
	}
}

// addCompaction has a session outgrow the model's window twice. The Agents SDK drops all before
// a compaction item, so the model can know the early facts only from that item.
func (s *nodeSDK) addCompaction(u thinkingUpstream, run nodeRun) {
	const turns = 12
	run.Scenario = "compaction"
	for n := range turns {
		run.Inputs = append(run.Inputs, factText(n))
	}
	model := &smallModel{}
	url, up := u.serve(s.t, model.reply)
	s.add(u.name, url, run, func(t *testing.T, report nodeReport) {
		report.want(t, "noted", "", `[]`)
		if slices.Index(report.History, "compaction") != 0 {
			t.Errorf("the SDK's history is %q, want it to start at a compaction item", report.History)
		}
		if facts := factsIn(up.Last().Body); len(facts) != turns {
			t.Errorf("the model read only %q", facts)
		}
		if n := model.summariesWritten(); n < 2 || n > turns/2 {
			t.Errorf("%d turns took %d summaries", turns, n)
		}
	})
}

// want checks what the program saw, and that it was told of nothing left out.
func (r nodeReport) want(t *testing.T, text, reasoning, calls string) {
	t.Helper()
	if r.Text != text || r.Reasoning != reasoning || string(r.Calls) != calls {
		t.Errorf("got the text %q, reasoning %q and calls %s\nwant %q, %q and %s", r.Text, r.Reasoning, r.Calls, text, reasoning, calls)
	}
	if len(r.Dropped) > 0 {
		t.Errorf("statefuld.dropped has %s", r.Dropped)
	}
}

func wantEachOnce(t *testing.T, request testkit.Request, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if n := strings.Count(string(request.Body), text); n != 1 {
			t.Errorf("the model read %q %d times in %s", text, n, request.Body)
		}
	}
}
