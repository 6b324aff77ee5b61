package report

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
)

// Fault says who must mend a failure.
type Fault string

// Those who can be at fault.
const (
	ClientsFault   Fault = "client"
	UpstreamsFault Fault = "upstream"
	StoresFault    Fault = "store"
	OurFault       Fault = "statefuld"
)

// Cause is why a turn or a call failed. Its exported fields are short, and hold no
// key, no whole id and no content, so they may be logged and shown.
type Cause struct {
	Fault   Fault
	Summary string // what an upstream did; empty if the failure is not an upstream's

	// These are the upstream's if there is a Summary, and otherwise statefuld's.
	Status          int // 0 if there was no reply, or the failure came inside a stream
	Code, RequestID string
	Message         string // empty if it may quote the request

	trouble Trouble

	// These are for the log alone.
	clientsCode string // the code in the error that the client got
	param       string // the parameter that statefuld itself refused
	underlying  string // the error behind it, which may name a host or a file
	quoting     string // the message, if it may quote the request
}

// The lengths, in characters, to which the words of clients and upstreams are cut.
const maxName, maxMessage = 100, 400

// NewCause describes a failure. scrub must remove every key from a text.
func NewCause(err error, scrub func(string) string) *Cause {
	var c Cause
	var mayQuote bool
	e := wire.AsError(err)
	if f, upstreamFailed := errors.AsType[*failure.Upstream](err); upstreamFailed {
		c = Cause{Fault: UpstreamsFault, Summary: f.Summary(), Status: f.Status, Code: f.Code, RequestID: f.RequestID, Message: f.Message, trouble: TroubleOf(f)}
		if mayQuote = f.MayQuote(); f.IsClientsFault() {
			c.Fault = ClientsFault
		}
	} else {
		c = Cause{Fault: faultOf(e), Status: e.Status, Code: e.Code, Message: e.Message, trouble: ownTrouble(e), param: cutWords(scrub(e.Param), maxName)}
		mayQuote = (c.Fault == ClientsFault || e.Code == wire.CodeMisfit) && failure.MayQuoteAt(e.Status) && !wire.IsContentFree(e)
	}
	c.Code, c.RequestID, c.Message = cut(scrub(c.Code), maxName), cut(scrub(c.RequestID), maxName), cutWords(scrub(c.Message), maxMessage)
	c.clientsCode, c.underlying = cut(scrub(e.Code), maxName), cutWords(scrub(wire.CauseOf(e)), maxMessage)
	if mayQuote {
		c.quoting, c.Message = c.Message, ""
	}
	return &c
}

// At returns the cause of a turn that ended at a call, which may have had none.
func (c *Cause) At(call *Cause) *Cause {
	if call == nil {
		return c
	}
	ending := *call
	ending.clientsCode = c.clientsCode
	return &ending
}

// revealed returns the cause with even a message that may quote the request, if that is wanted.
func (c *Cause) revealed(wanted bool) *Cause {
	if !wanted {
		return c
	}
	whole := *c
	whole.Message = cmp.Or(c.Message, c.quoting)
	return &whole
}

// Whole is [Cause.String] with all that is known, which may quote the request.
func (c *Cause) Whole() string {
	whole := c.revealed(true).String()
	if !strings.Contains(whole, c.underlying) {
		whole += " (" + c.underlying + ")"
	}
	return whole
}

// faultOf is for an error that did not come from an upstream.
func faultOf(e *wire.Error) Fault {
	switch {
	case e.Code == wire.CodeStore:
		return StoresFault
	case e.Status == http.StatusBadGateway, e.Code == wire.CodeMisfit: // statefuld found the answer unusable.
		return UpstreamsFault
	case e.Status < http.StatusInternalServerError:
		return ClientsFault
	}
	return OurFault
}

// String gives the cause as a sentence or two, or "" for a nil one.
func (c *Cause) String() string {
	if c == nil {
		return ""
	}
	var facts []string
	if c.Status != 0 {
		facts = append(facts, fmt.Sprint(c.Status))
	}
	if c.Code != "" && c.Code != fmt.Sprint(c.Status) {
		facts = append(facts, c.Code)
	}
	if c.RequestID != "" {
		facts = append(facts, "request "+c.RequestID)
	}
	lead := "statefuld answered with an error"
	if c.Summary != "" {
		lead = "The upstream " + c.Summary
	}
	if facts != nil {
		lead += " (" + strings.Join(facts, ", ") + ")"
	}
	if strings.HasPrefix(c.Message, lead) {
		return c.Message
	}
	return lead + ". " + cmp.Or(c.Message, "The message is left out, as it may quote the request.")
}

// cutWords is [cut] for a text in which anything that looks like an id is taken for one.
func cutWords(text string, characters int) string {
	// No character is longer than UTFMax, so a huge text need not be searched to its end.
	return cut(wire.HideIDs(text[:min(len(text), (characters+1)*utf8.UTFMax)]), characters)
}

// cut returns the start of a name, as a copy that has no whole id and does not keep the rest in memory.
func cut(text string, characters int) string {
	text = wire.HideIDsInName(text[:min(len(text), (characters+1)*utf8.UTFMax)])
	start := fmt.Sprintf("%.*s", characters, text)
	if len(start) < len(text) {
		start += "…"
	}
	return strings.ToValidUTF8(start, "\uFFFD")
}
