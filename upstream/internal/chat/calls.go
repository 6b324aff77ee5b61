package chat

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/google/uuid"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/upstream/internal/convert"
)

// calls are the tool calls of one message.
type calls struct {
	all       []*call
	byID      map[string]*call // the latest call with each of the upstream's ids
	byIndex   map[int]*call    // the latest call at each of the upstream's indexes
	clientIDs map[string]bool  // the call ids that the client has been given

	firstUnannounced int // every call before this one in all has been announced
}

type call struct {
	id, name string
	index    int           // the upstream's, or negative if it gave none
	extra    rawjson.Value // extra_content that is not in the vendor data yet

	joiner     rawjson.Joiner
	arguments  []byte // every fragment, end to end
	restatedAt int    // where the latest fragment starts that repeated all before it

	callID      string // the client's id for the call, set once it is announced
	outputIndex int
}

// readCall takes one entry of tool_calls. A call is announced at its first
// arguments, because its id and name may come in several chunks before that.
func (t *Translator) readCall(fragment rawjson.Value) {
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
	t.out.HeldBytes += int64(len(arguments) + len(extra))
	if c.callID == "" {
		t.out.HeldBytes += int64(len(fragment))
	}
	if c.callID == "" && name != c.name {
		c.name += strings.TrimPrefix(name, c.name)
	}
	if extra != nil {
		c.extra = bytes.Clone(extra)
	}
	text := c.joiner.Next(arguments)
	c.addArguments(text)
	switch {
	case c.callID != "" && len(text) > 0:
		t.out.WriteArguments(c.outputIndex, text)
	case c.callID == "" && c.name != "" && len(c.arguments) > 0:
		t.announceUpTo(c)
	}
}

// find returns the call that a fragment belongs to, which may be new.
func (cs *calls) find(id, name string, index int, arguments rawjson.Value) *call {
	if cs.all == nil {
		cs.byID, cs.byIndex, cs.clientIDs = map[string]*call{}, map[int]*call{}, map[string]bool{}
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
	case atIndex == nil && id == "" && name == "" && !rawjson.Valid(latest.arguments):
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
		return name != c.name || arguments.Blank() || len(c.arguments) == 0 || bytes.HasPrefix(arguments.Escaped(), []byte("{")) || rawjson.Valid(c.arguments)
	}
	if name != c.name {
		return len(c.arguments) > 0
	}
	// The same name again is a new call only if it starts other arguments after whole ones.
	text := bytes.TrimSpace(arguments.Text())
	opens := bytes.HasPrefix(text, []byte("{")) || len(text) == 0 && id == "" && c.id == ""
	return opens && len(c.arguments) > len("{}") && !bytes.Equal(text, bytes.TrimSpace(c.arguments)) && rawjson.Valid(c.arguments)
}

// announceUpTo announces a call, after the earlier ones that have not been.
func (t *Translator) announceUpTo(last *call) {
	t.writeContent(t.tags.Flush())
	for _, c := range t.calls.all[t.calls.firstUnannounced:] {
		if c.callID == "" && (c.name != "" || c == last) {
			t.announce(c)
		}
		if c == last {
			break
		}
	}
	for t.calls.firstUnannounced < len(t.calls.all) && t.calls.all[t.calls.firstUnannounced].callID != "" {
		t.calls.firstUnannounced++
	}
}

func (t *Translator) announce(c *call) {
	c.callID = c.id
	if c.id == "" || t.calls.clientIDs[c.id] {
		c.callID = "call_" + strings.ReplaceAll(uuid.NewString(), "-", "")
		t.out.Repairs |= repair.CallID
	}
	t.calls.clientIDs[c.callID] = true
	t.takeExtra(c)
	t.closeText()
	// Vendor data goes out ahead of the first call. What comes later is left for
	// the end, since its item would have to wait for the open calls anyway.
	if len(t.calls.clientIDs) == 1 {
		t.carryVendorData()
	}
	c.outputIndex = t.out.Add(c.item(nil))
	if len(c.arguments) > 0 {
		t.out.WriteArguments(c.outputIndex, c.arguments)
	}
}

func (t *Translator) takeExtra(c *call) {
	if c.extra != nil {
		t.vendor.addCallExtra(c.callID, c.extra)
		c.extra = nil
	}
}

func (c *call) item(arguments []byte) rawjson.Object {
	return convert.Call(c.callID, c.name, arguments)
}

// closeCalls finishes the calls. Unless the upstream says that its answer is
// complete, a call whose arguments may have been cut is left unfinished.
func (t *Translator) closeCalls(upstreamSaysComplete bool) {
	for _, c := range t.calls.all {
		if c.callID == "" {
			t.announce(c)
		}
		t.takeExtra(c)
		arguments := c.finalArguments()
		if len(arguments) != len(c.arguments) {
			t.out.Repairs |= repair.RepeatedArguments
		}
		blank := len(bytes.TrimSpace(arguments)) == 0
		if upstreamSaysComplete && blank && c.name != "" {
			arguments = []byte("{}")
			t.out.WriteArguments(c.outputIndex, arguments)
		}
		emptySlot := blank && c.name == ""
		if upstreamSaysComplete || emptySlot || isWholeJSON(arguments) {
			t.out.Done(c.outputIndex, c.item(arguments))
		}
	}
}
