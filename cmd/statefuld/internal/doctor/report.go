package doctor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/statefuld/statefuld/internal/repair"
)

// Report is what a run found.
type Report struct {
	URL   string `json:"url"`
	Model string `json:"model"`
	API   string `json:"api"` // the one that the checks used
	Calls int    `json:"model_calls"`

	// EmptyAnswers says why a client may show an empty answer, and Repairs lists what the streams needed.
	EmptyAnswers string   `json:"empty_answers"`
	Repairs      []Repair `json:"repairs"`

	Checks     [rows]Check `json:"checks"`
	NotDeleted []string    `json:"not_deleted"` // paths under the URL
	Command    string      `json:"command"`     // empty if no set-up worked

	// LongContext says whether a long context reaches the model whole, and LongContextAdvice what to set if not.
	LongContext       Finding `json:"long_context"`
	LongContextAdvice string  `json:"long_context_advice,omitempty"`

	// Setups are those that were tried. The rest is what the endpoint refused under the one that worked.
	Setups       []Setup      `json:"setups"`
	Adaptations  []Adaptation `json:"adaptations"`
	StillRefused []string     `json:"still_refused"`

	// IsStatefuld says that the endpoint is a statefuld already, so no set-up is tried.
	IsStatefuld bool `json:"is_statefuld"`
}

// Repair is a kind of fault, and how many answers had it.
type Repair struct {
	Name    string `json:"name"`
	Fault   string `json:"fault"`
	Answers int    `json:"answers"`
}

// Check is one row of the report.
type Check struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	Finding
}

type row int

const (
	itemsRow row = iota
	callsRow
	reasoningRow
	parentRow
	transportsRow
	socketRow
	socketStateRow
	conversationsRow
	replayRow
	compactionRow
	resultRow
	dialectRow
	rows
)

var checks = [rows]Check{
	itemsRow:         {Name: "responses_items", Title: "Responses items"},
	callsRow:         {Name: "function_calls", Title: "function calls and outputs"},
	reasoningRow:     {Name: "reasoning", Title: "reasoning items, and back"},
	parentRow:        {Name: "previous_response_id", Title: "previous_response_id"},
	transportsRow:    {Name: "transports", Title: "the same on both transports"},
	socketRow:        {Name: "websocket", Title: "WebSocket mode and prewarm"},
	socketStateRow:   {Name: "websocket_state", Title: "the socket keeps state"},
	conversationsRow: {Name: "conversations", Title: "conversations"},
	replayRow:        {Name: "replay", Title: "replay of the full context"},
	compactionRow:    {Name: "compaction", Title: "compaction on the server"},
	resultRow:        {Name: "tool_results", Title: "tool results in later turns"},
	dialectRow:       {Name: "dialect", Title: "unknown fields, Codex dialect"},
}

func (r *Report) set(at row, f Finding) {
	r.Checks[at] = checks[at]
	r.Checks[at].Finding = f
}

func (r *Report) verdict(at row) Verdict { return r.Checks[at].Verdict }

func (r *Report) conclude(e *endpoint) {
	r.Calls, r.Repairs = e.calls, []Repair{}
	for _, kind := range repair.All {
		repair := Repair{Name: kind.Name, Fault: kind.Fault}
		for _, a := range e.answers {
			if slices.Contains(a.repairs, kind.Name) {
				repair.Answers++
			}
		}
		if repair.Answers > 0 {
			r.Repairs = append(r.Repairs, repair)
		}
	}
	r.EmptyAnswers = r.whyEmpty(e)
	if r.LongContext.Verdict == No {
		r.LongContextAdvice = windowAdvice
	}
}

// textLosingFaults are the faults that lose text, each with the clients that it happens to.
var textLosingFaults = []struct {
	faults repair.Set
	effect string
}{
	{repair.MissingDeltas | repair.JSONBody, "Text does not come as deltas, so front ends that read only deltas show nothing."},
	{repair.MissingAdded | repair.MalformedItem | repair.OverlappingItems, `Codex can drop deltas or items, with "OutputTextDelta without active item".`},
	{repair.ThinTerminal | repair.MissingTerminal, "The last event lacks the output, so clients that read only that get nothing."},
}

func (r *Report) whyEmpty(e *endpoint) string {
	var causes []string
	for _, cause := range textLosingFaults {
		if slices.ContainsFunc(r.Repairs, func(repair Repair) bool { return slices.Contains(cause.faults.Names(), repair.Name) }) {
			causes = append(causes, cause.effect)
		}
	}
	if !slices.ContainsFunc(e.answers, func(a *answer) bool { return strings.TrimSpace(a.text()) != "" }) {
		cause := "The model itself wrote no text in any answer"
		if reason := e.answers[0].incomplete; reason != "" {
			cause += fmt.Sprintf(", and was stopped by %.40q", reason)
		}
		causes = append(causes, cause+".")
	}
	switch {
	case e.api.isTranslated() && r.verdict(parentRow) != No:
		causes = append(causes, "Clients of the Responses API, such as Codex, get no answer at the route that this URL names.")
	case e.api.isTranslated():
		causes = append(causes, "Clients of the Responses API, such as Codex, get no answer at all.")
	case len(r.Repairs) == 0 && len(causes) == 0:
		return "Not because of this endpoint's streams: they needed no repair."
	case len(causes) == 0:
		return "Its text arrives, but strict clients may stumble over its streams."
	}
	return strings.Join(causes, " ")
}

// Text returns the report for a person to read.
func (r *Report) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Why is my answer empty?\n  %s\n", strings.ReplaceAll(r.EmptyAnswers, ". ", ".\n  "))
	for _, repair := range r.Repairs {
		fmt.Fprintf(&b, "  needs %s: %s\n", repair.Name, repair.Fault)
	}
	b.WriteString("\n")
	for i, check := range r.Checks {
		head := fmt.Sprintf("%2d  %-29s  %-12s  ", i+1, check.Title, check.Verdict)
		b.WriteString(head + strings.Join(check.Evidence, "\n"+strings.Repeat(" ", len(head))) + "\n")
	}
	fmt.Fprintf(&b, "\nDoes a long context reach the model whole?\n  %s: %s\n", r.LongContext.Verdict, strings.Join(r.LongContext.Evidence, "; "))
	if r.LongContextAdvice != "" {
		b.WriteString("  " + r.LongContextAdvice + "\n")
	}
	if len(r.NotDeleted) > 0 {
		b.WriteString("\nThe endpoint would not delete, and may still have:\n")
		for _, path := range r.NotDeleted {
			b.WriteString("  " + strconv.Quote(path) + "\n")
		}
	}
	if len(r.Repairs)+len(r.Adaptations) == 0 && !slices.ContainsFunc(r.Checks[:], func(c Check) bool { return c.Verdict != Yes }) {
		b.WriteString("\nThis endpoint lacks nothing that statefuld would add.\n")
	}
	r.writeAdvice(&b)
	return b.String()
}
