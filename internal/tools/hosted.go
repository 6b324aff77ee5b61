package tools

import (
	"context"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Host runs one kind of tool in statefuld, for the models whose providers cannot. The model
// is offered functions, the turn runs their calls between its steps, and the client sees
// the items and events that OpenAI would send. It is safe for concurrent use.
type Host interface {
	// Runs reports whether it can run the tools of some type, such as "web_search_preview".
	Runs(toolType string) bool
	// Begin is called once in a turn, just before the first model that needs the host is asked.
	// It does no I/O. An error is for the client.
	Begin(HostRequest) (Session, error)
}

// A HostRequest is what a host may read of a turn.
type HostRequest struct {
	Tools   []rawjson.Value // the request's tools that the host runs, with their credentials
	Fields  rawjson.Object  // the request's, such as include
	Context []wire.Item     // as the client has it, less what a compaction item hides
	// Sources returns those of the results that earlier turns have sealed in Context. It is slow, and safe for concurrent use.
	Sources func() []Source
}

// A Session is a host's part in one turn. The turn calls its methods from one
// goroutine, and never while one of its jobs is running.
type Session interface {
	// Opening returns the jobs to run before the model is asked, such as a listing or an approved call.
	Opening() []Job
	// Functions returns what the model is offered. It is called once, after the opening jobs have run.
	Functions() []Function
	// Choose returns the names of the functions that tool_choice names by an entry, such as {"type":"web_search"}.
	// The entry may be for another tool. isForced is false for an entry of allowed_tools.
	Choose(entry rawjson.Value, isForced bool) []string
	// Call returns the job for a call of one of its functions. The arguments are what the model wrote, and may not be JSON.
	Call(name, arguments string) Job
	// Close is called at the end of the turn, however that ends.
	Close()
}

// An Annotator is a [Session] that cites its sources.
type Annotator interface {
	// Annotate returns the annotations of a finished text part of the model's message. It must not block.
	Annotate(text string) []rawjson.Value
}

// A Function stands for a hosted tool, or for a part of one.
type Function struct {
	// Name is unique in its session, and may hold any characters. The model is given
	// another if this is not valid, or if the client has a tool of the same name.
	Name        string
	Description string
	Parameters  rawjson.Value
}

// A Job is one item of the response that a host makes.
type Job struct {
	Item   rawjson.Value // for response.output_item.added; the turn gives it its id
	Events []Event       // they follow that at once
	// Run does the work, beside the other jobs of its step, and returns soon after ctx has ended. A tool that fails
	// is a Result that says so. An error fails the whole turn, after the Result's events, and the item is never done.
	//
	// If Run is nil, Item is whole already and waits for the client's answer, as an approval request does.
	// The response then ends, once the other jobs of the step have run.
	Run func(ctx context.Context) (Result, error)
}

// An Event tells of a job's progress. The turn adds its item_id, output_index and sequence_number.
type Event struct {
	Type   string // such as "response.web_search_call.searching"
	Fields rawjson.Object
}

// A Result is what came of a job.
type Result struct {
	Events []Event       // they come before response.output_item.done
	Item   rawjson.Value // the finished item, with no id

	// Output is what the model reads, if the item does not hold that. It travels in a seal, with the call and Sources.
	// It is empty for an mcp_call, which the model reads by [ReadMCPCall] in this turn and in later ones.
	Output  string
	Sources []Source

	Searches int // how many to count in tool_usage
}

// A Source is a page that a result has listed or shown.
type Source = seal.Source
