package report

import (
	"cmp"
	"net/http"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
)

// Trouble is the sort of a failure. It is always one of our own words, so it may be stored,
// and a value that has been released keeps its meaning. A [failure.Kind] is a Trouble too.
type Trouble string

// The troubles that are not simply an upstream's kind of failure.
const (
	ServersKey    Trouble = "servers_key"
	clientsKey    Trouble = "clients_key"
	clientsLimit  Trouble = "clients_limit"
	forbidden     Trouble = "forbidden"
	noAPI         Trouble = "no_api"
	misfit        Trouble = "misfit"
	badRequest    Trouble = "bad_request"
	budgetSpent   Trouble = "budget_spent"
	tooManyTurns  Trouble = "too_many_turns"
	modelBarred   Trouble = "model_barred"
	parentMissing Trouble = "parent_missing"
	storeAway     Trouble = "store_away"
	unavailable   Trouble = "unavailable"
)

// An explanation says what happened and what to do, with nothing of the request or the reply in it.
type explanation struct{ what, remedy string }

const tryAgain = "Try again. If it goes on, the operator should check the provider, or give the model a fallback."

var explanations = map[Trouble]explanation{
	ServersKey:    {"The provider wants a valid key from the server.", "The member's key is fine. The operator must set or replace this upstream's key."},
	clientsKey:    {"The provider refused the client's own provider key, which was passed on.", "Check that key with the provider."},
	clientsLimit:  {"The client's own account with the provider is at its limit.", "Wait, or raise that limit."},
	forbidden:     {"The provider denies the server's account this call.", "The operator should check what that account may use."},
	noAPI:         {"There is no API at the upstream's URL.", "The operator should check the URL with statefuld doctor."},
	misfit:        {"The model's answer did not have the form that was asked for.", "Try again, or use another model."},
	badRequest:    {"The request was refused as it is written.", "Change it as the client's error message says."},
	budgetSpent:   {"This key has too little of its budget left.", "Wait until it resets, or ask the operator to raise it."},
	tooManyTurns:  {"This key has too many turns running.", "Run fewer at once, or ask the operator to raise the limit."},
	modelBarred:   {"This key may not use that model.", "Choose another, or ask the operator to allow it."},
	parentMissing: {"The previous response is unknown or has expired.", "Send the whole context again."},
	storeAway:     {"The store did not answer, or took no writes.", "The operator should check it. The log has the cause."},
	unavailable:   {"The server was shutting down or too busy.", "Try again."},

	Trouble(failure.Overflow):    {"The context is too long for the model.", "Compact it, or start a new thread."},
	Trouble(failure.RateLimited): {"The provider limits the server's rate of calls.", "Wait and try again. The operator can add keys or a fallback."},
	Trouble(failure.QuotaSpent):  {"The server's account with the provider is spent.", "The operator must top it up, or replace the key."},
	Trouble(failure.Overloaded):  {"The provider is overloaded.", tryAgain},
	Trouble(failure.Unreachable): {"The provider cannot be reached.", "The operator should check that it runs, its URL and the network."},
	Trouble(failure.Silent):      {"The provider did not answer in time.", tryAgain},
	Trouble(failure.Cut):         {"The provider broke off its answer.", tryAgain},
	Trouble(failure.TooLarge):    {"The answer passed the server's size limit.", "Ask for less, or ask the operator to raise the limit."},
	Trouble(failure.Loop):        {"The upstream's URL leads back to statefuld.", "The operator must give it the URL of a model's endpoint."},
}

// Each fault has words for a trouble with none of its own, such as one that a later release stored.
var faults = map[Fault]struct {
	blame string
	explanation
}{
	ClientsFault:   {"On the client's side", explanations[badRequest]},
	UpstreamsFault: {"The provider's fault", explanation{"It failed to answer.", tryAgain}},
	StoresFault:    {"The store's fault", explanations[storeAway]},
	OurFault:       {"statefuld's fault", explanation{"The server failed.", "The operator can find the cause in the log, under the request id."}},
}

var troubleOfCode = map[string]Trouble{
	wire.CodeBudget: budgetSpent, wire.CodeRateLimit: tooManyTurns, "model_not_allowed": modelBarred, wire.CodeParentNotFound: parentMissing,
	wire.CodeStore: storeAway, wire.CodeMisfit: misfit, wire.CodeOverflow: Trouble(failure.Overflow), wire.CodeTooLarge: Trouble(failure.TooLarge),
}

// ownTrouble is for an error that did not come from an upstream.
func ownTrouble(e *wire.Error) Trouble {
	if trouble, isKnown := troubleOfCode[e.Code]; isKnown || e.Status != http.StatusServiceUnavailable {
		return trouble
	}
	return unavailable
}

// TroubleOf sorts an upstream's failure.
func TroubleOf(f *failure.Upstream) Trouble {
	switch isClients := f.IsClientsFault(); {
	case f.Code == wire.CodeMisfit:
		return misfit
	case f.Kind == failure.Overflow:
		return Trouble(f.Kind)
	case isClients && (f.RefusesKey() || f.Forbidden()):
		return clientsKey
	case isClients && f.Limited():
		return clientsLimit
	case isClients:
		return badRequest
	case f.RefusesKey():
		return ServersKey
	case f.Forbidden():
		return forbidden
	case f.NoAPI():
		return noAPI
	}
	return Trouble(f.Kind)
}

// A Failure is what the status page tells of a [Cause]. The zero value is no failure.
type Failure struct {
	Fault   Fault   `json:"fault,omitempty"`
	Trouble Trouble `json:"trouble,omitempty"`
	Status  int     `json:"status,omitempty"`

	// These may be a provider's own words, so they are never stored.
	Code       string `json:"-"`
	ProviderID string `json:"-"` // the provider's name for the call
	Message    string `json:"-"` // empty if it may quote the request
}

func (c *Cause) failure() Failure {
	if c == nil {
		return Failure{}
	}
	f := Failure{Fault: c.Fault, Trouble: c.trouble, Status: c.Status, Code: c.Code, ProviderID: c.RequestID, Message: c.Message}
	if c.trouble == ServersKey {
		f.Message = "" // A provider says "your key is wrong", which a member would take for their own.
	}
	return f
}

// Blame says whose fault the failure is.
func (f Failure) Blame() string {
	switch f.Trouble {
	case ServersKey, forbidden, noAPI, Trouble(failure.QuotaSpent), Trouble(failure.Loop):
		return "On the operator's side"
	}
	return faults[f.Fault].blame
}

// What says what happened.
func (f Failure) What() string { return f.explanation().what }

// Remedy says what to do.
func (f Failure) Remedy() string { return f.explanation().remedy }

func (f Failure) explanation() explanation {
	return cmp.Or(explanations[f.Trouble], faults[f.Fault].explanation)
}
