package driver

import "fmt"

// An oracle judges turns by what the manual promises. It knows only what the clients and the
// providers have seen, and what /usage says.
type oracle struct {
	proofs    map[lesson]bool
	authors   map[mark]*model // of reasoning
	sources   map[mark][]mark // what the model had read when it wrote a summary
	summaries map[string]bool // the questions that have been paid for, and need not be again
	guessed   bool            // some call has ended with no counts, so a budget has been charged an estimate
}

// A lesson is what one model has proved to one thread.
type lesson struct {
	thread *thread
	model  *model
	proof  proof
}

func newOracle() *oracle {
	return &oracle{proofs: map[lesson]bool{}, authors: map[mark]*model{}, sources: map[mark][]mark{}, summaries: map[string]bool{}}
}

// callChecks judge each call by what was known before it. earlier are the turn's calls so far.
var callChecks = []struct {
	name  string
	check func(o *oracle, tn *turn, earlier []*call, c *call) error
}{
	{"order", (*oracle).checkOrder},
	{"reasoning", (*oracle).checkReasoning},
	{"system text", (*oracle).checkSystemText},
	{"loss", (*oracle).checkLoss},
	{"images", (*oracle).checkImages},
	{"repeated", (*oracle).checkRepeat},
	{"paid twice", (*oracle).checkPaidOnce},
	{"needless summary", (*oracle).checkSummaryCause},
	{"budget", (*oracle).checkBudget},
}

// turnChecks judge the turn as a whole.
var turnChecks = []struct {
	name  string
	check func(*oracle, *turn) error
}{
	{"stream", (*oracle).checkStream},
	{"calls", (*oracle).checkCalls},
	{"tool runs", (*oracle).checkToolRuns},
	{"answer", (*oracle).checkAnswer},
	{"deltas", (*oracle).checkDeltas},
	{"failure", (*oracle).checkFailure},
	{"fallback", (*oracle).checkFallback},
	{"response's usage", (*oracle).checkResponseUsage},
	{"ledger", (*oracle).checkLedgers},
}

// judge returns the first objection to a turn, which starts with the name of its check.
func (o *oracle) judge(tn *turn) error {
	tn.results = nil // The request may be one that is sent again.
	for i, c := range tn.calls {
		for _, row := range callChecks {
			if err := row.check(o, tn, tn.calls[:i], c); err != nil {
				return fmt.Errorf("%s: in call %d of the last turn, %w", row.name, i+1, err)
			}
		}
		o.learn(tn, c)
	}
	for _, row := range turnChecks {
		if err := row.check(o, tn); err != nil {
			return fmt.Errorf("%s: in the last turn, %w", row.name, err)
		}
	}
	if tn.struck() != nil && tn.fault.stopsUser {
		o.forgetSummaries() // The response was saved with its summary, though Codex is told of a failure.
	}
	return nil
}

func (o *oracle) learn(tn *turn, c *call) {
	o.proofs[lesson{tn.thread, c.model, c.refused}] = true
	o.authors[c.said.as(reasoning)] = c.model
	o.guessed = o.guessed || c.isAccepted && !c.isPaid()
	if c.isSummary && c.isPaid() && c.fault == nil {
		o.summaries[summaryQuestion(tn, c)] = true
	}
	if c.isHosted && c.isPaid() {
		tn.results = append(tn.results, c.said, c.said.as(toolOutput))
	}
	if c.isSummary {
		o.sources[c.said] = c.read
	}
}

// forgetSummaries is for when a server has cause to ask for them again.
func (o *oracle) forgetSummaries() { clear(o.summaries) }
