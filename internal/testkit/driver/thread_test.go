package driver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

const toolName = "read"

func callID(m mark) string { return fmt.Sprint("call_", m.n) }

// A thread is a client, and its own record of what has been said.
type thread struct {
	world           *world
	name            string
	style           *style
	transport       *transport
	isCodex, stores bool
	client          *testkit.Client
	instructions    mark
	tools           []*hostedTool

	model  *model
	leeway leeway

	parent, conversation string
	items                []string
	history              []mark   // all that a model should know of, even where a summary has replaced the items
	failed               *request // it is to be sent again
}

// A request is what a client sends in one turn, and what is to come of it.
type request struct {
	*thread
	model  *model
	leeway leeway
	fields []string
	input  []string

	wantsSummary bool
	callsTool    bool // the model will answer with a call
	fault        *fault
	faultAfter   int // so many calls that a model would answer are spared, unless one is for the answer itself

	hostedCalls []*hostedTool // the model calls these first, each in a step of its own
	faultStep   int           // so many of those steps are spared
	results     []mark        // their calls and results, as far as the oracle has got
}

func (w *world) newThread() *thread {
	d := w.dice
	th := &thread{
		world: w, style: pick(d, styles), transport: pick(d, transports), stores: d.oneIn(2), model: pick(d, models), leeway: pick(d, leeways),
		instructions: w.texts.newMark(systemText), client: testkit.NewClient(w.t, w.near.url, keySecret),
	}
	th.tools = w.chooseHostedTools()
	th.name, th.history = fmt.Sprint("thread", th.instructions.n), []mark{th.instructions}
	if th.isCodex = th.style.isCodexs && th.transport.streams && !d.oneIn(3); th.isCodex {
		th.client.Header.Set("Originator", "codex_cli_rs")
		th.client.Header.Set("Thread-Id", th.name)
	}
	w.note("%s is %s, %s; Codex: %t, stores: %t", th.name, th.style.name, th.transport.name, th.isCodex, th.stores)
	return th
}

func (th *thread) nextRequest() *request {
	d := th.world.dice
	if r := th.failed; r != nil {
		th.failed, r.fault = nil, nil
		return r
	}
	if d.oneIn(8) {
		th.model = pick(d, models)
	}
	if d.oneIn(16) {
		th.leeway = pick(d, leeways)
	}
	r := &request{thread: th, model: th.model, leeway: th.leeway, faultAfter: d.IntN(4)}
	switch last := th.history[len(th.history)-1]; {
	case last.kind == toolCall:
		r.input, r.callsTool = []string{testkit.Output(callID(last), th.world.texts.write(last.as(toolOutput), pick(d, outputSizes)))}, d.oneIn(2)
	case th.style.ownsHistory && len(th.items) > 6 && d.oneIn(5):
		r.askForSummary()
	default:
		r.input, r.callsTool = th.newMessages(), d.oneIn(2)
	}
	for len(th.tools) > 0 && !r.wantsSummary && len(r.hostedCalls) < 2 && d.oneIn(2) {
		r.hostedCalls = append(r.hostedCalls, pick(d, th.tools))
	}
	r.faultStep = d.IntN(len(r.hostedCalls) + 1)
	r.fault = th.world.chooseFault(r)
	return r
}

func (th *thread) newMessages() (items []string) {
	d, texts := th.world.dice, th.world.texts
	if d.oneIn(8) || len(th.items) == 0 && d.oneIn(2) {
		items = append(items, fmt.Sprintf(`{"type":"message","role":"developer","content":%q}`, texts.write(texts.newMark(systemText), 20)))
	}
	m := texts.newMark(userText)
	parts := fmt.Sprintf(`{"type":"input_text","text":%q}`, texts.write(m, pick(d, messageSizes)))
	if d.oneIn(7) {
		data := m.as(image).word() + "AAA"
		parts += fmt.Sprintf(`,{"type":"input_image","image_url":"data:image/png;base64,%s"}`, data[:len(data)/4*4])
	}
	return append(items, `{"type":"message","role":"user","content":[`+parts+`]}`)
}

// askForSummary does so in the way of Codex, or in that of a program.
func (r *request) askForSummary() {
	r.wantsSummary, r.leeway, r.input = true, leeway{}, []string{`{"type":"compaction_trigger"}`}
	if r.isCodex {
		r.input = []string{testkit.User("All this will be " + summaryWords + ". Write it.")}
		r.fields = []string{`"client_metadata":{"x-codex-turn-metadata":"{\"request_kind\":\"compaction\"}"}`}
	}
}

// members returns the request as the members of a JSON object.
func (r *request) members() string {
	fields, earlier := r.style.refer(r.thread)
	return strings.Join(slices.Concat(fields, r.fields, r.leeway.fields(), []string{
		fmt.Sprintf(`"model":%q,"instructions":%q,"include":["reasoning.encrypted_content"]`, r.model.name, r.instructions.word()),
		`"tools":[` + r.declarations() + `]`,
		`"input":[` + strings.Join(slices.Concat(earlier, r.input), ",") + `]`,
	}), ",")
}

func (r *request) newMarks() []mark { return marksIn([]byte(strings.Join(r.input, ""))) }

// context returns the marks that a model should read.
func (r *request) context() []mark { return slices.Concat(r.history, r.newMarks(), r.results) }

// goOn takes the end of a turn, and reports whether the thread can be continued.
func (th *thread) goOn(tn *turn) bool {
	if tn.isSevered() && tn.world.isLinked() {
		tn.forgetUnseenResults()
	}
	switch {
	case tn.isKept() && tn.wantsSummary:
		th.takeSummary(tn)
	case tn.isKept():
		th.history, th.parent = append(tn.context(), tn.saidMarks()...), tn.response.Get("id").Str()
		th.items = append(th.items, tn.input...)
		for item := range tn.response.Get("output").Elements() {
			th.items = append(th.items, string(item))
		}
	case tn.struck() != nil && !tn.struck().stopsUser || tn.isOverBudget():
		th.failed = tn.request
	case tn.code() == "context_length_exceeded":
		return false
	}
	return true
}

// takeSummary replaces the items with a summary, apart from the system text.
func (th *thread) takeSummary(tn *turn) {
	for item := range tn.response.Get("output").Elements() {
		if tn.response.Get("status").Str() != "completed" {
			return
		}
		th.items = slices.DeleteFunc(th.items, func(item string) bool { return rawjson.Value(item).Get("role").Str() != "developer" })
		if th.isCodex {
			item = rawjson.Value(testkit.User(testkit.TextOf(item.Get("content"))))
		}
		th.items = append(th.items, string(item))
	}
}
