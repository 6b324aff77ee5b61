package chat

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
)

// calls are the tool calls of one message.
type calls struct {
	all     []*call
	byID    map[string]*call // the latest call with each of the upstream's ids
	byIndex map[int]*call    // the latest call at each of the upstream's indexes

	anyAnnounced     bool
	firstUnannounced int // every call before this one in all has been announced
}

type call struct {
	id, name string
	index    int           // the upstream's, or negative if it gave none
	extra    rawjson.Value // extra_content that is not in the vendor data yet

	joiner    rawjson.Joiner
	early     []byte // its arguments until it is announced
	earlyEnds []int  // where each fragment of those ends

	// Once it is announced.
	callID string // the client's id for it
	output *delta.Output
}

// readCall takes one entry of tool_calls. A call is announced at its first
// arguments, because its id and name may come in several chunks before that.
func (t *translator) readCall(fragment rawjson.Value) {
	function := fragment.Get("function")
	id, name, arguments := fragment.Get("id").Str(), function.Get("name").Str(), function.Get("arguments")
	if arguments.Kind() == '{' {
		arguments = rawjson.Quote(arguments)
	}
	extra := fragment.Get("extra_content").Or(nil)
	if id == "" && name == "" && arguments.Blank() && extra == nil {
		return
	}
	c := t.calls.find(id, name, fragment.Get("index").Count(), arguments)
	if c.output == nil {
		t.step.Hold(len(fragment))
	} else {
		t.step.Hold(len(extra))
	}
	if c.output == nil && name != c.name {
		c.name += strings.TrimPrefix(name, c.name)
	}
	if extra != nil {
		c.extra = bytes.Clone(extra)
	}
	text := c.joiner.Next(arguments)
	if c.output != nil {
		c.output.Append(text)
		return
	}
	c.early = append(c.early, text...)
	c.earlyEnds = append(c.earlyEnds, len(c.early))
	if c.name != "" && len(c.early) > 0 {
		t.announceUpTo(c)
	}
}

// find returns the call that a fragment belongs to, which may be new.
func (cs *calls) find(id, name string, index int, arguments rawjson.Value) *call {
	if cs.all == nil {
		cs.byID, cs.byIndex = map[string]*call{}, map[int]*call{}
	}
	c := cs.candidate(id, name, index)
	if c == nil || c.isFollowedBy(id, name, arguments) {
		c = &call{index: index}
		cs.all = append(cs.all, c)
	}
	if c.id == "" && id != "" {
		c.id, cs.byID[id] = id, c
	}
	if index >= 0 && c.index == index {
		cs.byIndex[index] = c
	}
	return c
}

// candidate returns the call that a fragment's id and index point to, if any.
// Servers leave out either one, or use the same one for every call.
func (cs *calls) candidate(id, name string, index int) *call {
	if len(cs.all) == 0 {
		return nil
	}
	atIndex, withID, latest := cs.byIndex[index], cs.byID[id], cs.all[len(cs.all)-1]
	switch {
	case index < 0:
		return cmp.Or(withID, latest)
	case withID != nil && atIndex == nil && name == "":
		return withID // The index has changed in the middle of the call.
	case withID != nil && atIndex != nil && atIndex.id != id && withID.index == index:
		return withID // Calls that share an index are taking turns.
	case atIndex == nil && id == "" && name == "" && !rawjson.Valid(latest.arguments()):
		return latest // The index counts fragments, not calls.
	}
	return atIndex
}

// isFollowedBy reports whether a fragment in c's place starts another call.
func (c *call) isFollowedBy(id, name string, arguments rawjson.Value) bool {
	if name == "" || c.name == "" {
		return false
	}
	if id != "" && c.id != "" && id != c.id {
		// A new id means a new call, except from servers that make up an id for every
		// chunk. Their fragment keeps the name and continues unfinished arguments.
		return name != c.name || arguments.Blank() || len(c.arguments()) == 0 || bytes.HasPrefix(arguments.Escaped(), []byte("{")) || rawjson.Valid(c.arguments())
	}
	if name != c.name {
		return len(c.arguments()) > 0
	}
	// The same name again is a new call only if it starts other arguments after whole ones.
	text := bytes.TrimSpace(arguments.Text())
	opens := bytes.HasPrefix(text, []byte("{")) || len(text) == 0 && id == "" && c.id == ""
	return opens && len(c.arguments()) > len("{}") && !bytes.Equal(text, bytes.TrimSpace(c.arguments())) && rawjson.Valid(c.arguments())
}

// announceUpTo announces a call, after the earlier ones that have not been.
func (t *translator) announceUpTo(last *call) {
	for _, c := range t.calls.all[t.calls.firstUnannounced:] {
		if c.output == nil && (c.name != "" || c == last) {
			t.announce(c)
		}
		if c == last {
			break
		}
	}
	for t.calls.firstUnannounced < len(t.calls.all) && t.calls.all[t.calls.firstUnannounced].output != nil {
		t.calls.firstUnannounced++
	}
}

func (t *translator) announce(c *call) {
	c.callID = t.step.CallID(c.id)
	t.takeExtra(c)
	t.step.EndText()
	// Vendor data goes out ahead of the first call. What comes later is left for
	// the end, since its item would have to wait for the open calls anyway.
	if !t.calls.anyAnnounced {
		t.calls.anyAnnounced = true
		t.carryVendorData()
	}
	c.output = t.step.OpenCall(c.callID, c.name)
	start := 0
	for _, end := range c.earlyEnds {
		c.output.Append(c.early[start:end]) // One by one, since each may repeat those before it.
		start = end
	}
	c.early, c.earlyEnds = nil, nil
}

func (t *translator) takeExtra(c *call) {
	if c.extra != nil {
		t.vendor.addCallExtra(c.callID, c.extra)
		c.extra = nil
	}
}

// arguments returns every fragment so far, end to end.
func (c *call) arguments() []byte {
	if c.output == nil {
		return c.early
	}
	return c.output.Text()
}
