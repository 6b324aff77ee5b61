package chat

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/google/uuid"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// calls are a message's tool calls, with the latest to use each id and index.
type calls struct {
	all     []*call
	byID    map[string]*call
	byIndex map[int]*call
	given   map[string]bool // the call ids that the client gets

	announced int // all before this one have been
}

type call struct {
	id, name  string
	index     int // the upstream's
	extra     rawjson.Value
	arguments []byte
	joiner    rawjson.Joiner
	first     int // the length of the first fragment of the arguments
	last      int // where the last one starts

	callID      string // set once it is announced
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
	if t.held += int64(len(arguments) + len(extra)); c.callID == "" {
		t.held += int64(len(fragment))
	}
	if c.callID == "" && name != c.name {
		c.name += strings.TrimPrefix(name, c.name)
	}
	if extra != nil {
		c.extra = bytes.Clone(extra)
	}
	text := c.joiner.Next(arguments)
	if len(text) > 0 {
		c.first, c.last = cmp.Or(c.first, len(text)), len(c.arguments)
		c.arguments = append(c.arguments, text...)
	}
	switch {
	case c.callID != "" && len(text) > 0:
		t.emitDelta("function_call_arguments", c.outputIndex, text)
	case c.callID == "" && c.name != "" && len(c.arguments) > 0:
		t.announceUpTo(c)
	}
}

// find returns the call that a fragment belongs to, which may be new.
func (cs *calls) find(id, name string, index int, arguments rawjson.Value) *call {
	if cs.all == nil {
		cs.byID, cs.byIndex, cs.given = map[string]*call{}, map[int]*call{}, map[string]bool{}
	}
	c := cs.byIndex[index]
	switch known := cs.byID[id]; {
	case known != nil && (c == nil && name == "" || c != nil && c.id != id && known.index == index):
		c = known
	case index < 0 && known != nil:
		c = known
	case len(cs.all) > 0 && (index < 0 || c == nil && id == "" && name == "" && !rawjson.Valid(cs.all[len(cs.all)-1].arguments)):
		c = cs.all[len(cs.all)-1]
	}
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

// isFollowedBy reports whether a fragment in c's place starts another call.
func (c *call) isFollowedBy(id, name string, arguments rawjson.Value) bool {
	if name == "" || c.name == "" {
		return false
	}
	if id != "" && c.id != "" && id != c.id {
		// Ids that change with every chunk leave a call's arguments unfinished.
		return name != c.name || arguments.Blank() || len(c.arguments) == 0 || bytes.HasPrefix(arguments.Escaped(), []byte("{")) || rawjson.Valid(c.arguments)
	}
	if name != c.name {
		return len(c.arguments) > 0
	}
	text := bytes.TrimSpace(arguments.Text())
	opens := bytes.HasPrefix(text, []byte("{")) || len(text) == 0 && id == "" && c.id == ""
	return opens && len(c.arguments) > len("{}") && !bytes.Equal(text, bytes.TrimSpace(c.arguments)) && rawjson.Valid(c.arguments)
}

// announceUpTo announces a call, after the earlier ones that have not been.
func (t *Translator) announceUpTo(last *call) {
	t.sayContent(t.think.flush())
	for _, c := range t.calls.all[t.calls.announced:] {
		if c.callID == "" && (c.name != "" || c == last) {
			t.announce(c)
		}
		if c == last {
			break
		}
	}
	for t.calls.announced < len(t.calls.all) && t.calls.all[t.calls.announced].callID != "" {
		t.calls.announced++
	}
}

func (t *Translator) announce(c *call) {
	if c.callID = c.id; c.id == "" || t.calls.given[c.id] {
		c.callID, t.Repairs = "call_"+strings.ReplaceAll(uuid.NewString(), "-", ""), t.Repairs|repair.CallID
	}
	t.calls.given[c.callID] = true
	t.takeExtra(c)
	t.closeText()
	if len(t.calls.given) == 1 { // later on, it would wait behind the first call anyway
		t.carryVendorData()
	}
	c.outputIndex = t.add(c.item(nil))
	if len(c.arguments) > 0 {
		t.emitDelta("function_call_arguments", c.outputIndex, c.arguments)
	}
}

func (t *Translator) takeExtra(c *call) {
	if c.extra != nil {
		t.vendor.addCallExtra(c.callID, c.extra)
		c.extra = nil
	}
}

func (c *call) item(arguments []byte) rawjson.Object {
	return rawjson.Object{
		rawjson.Text("type", wire.FunctionCall), rawjson.Text("call_id", c.callID),
		rawjson.Text("name", c.name), rawjson.Field("arguments", rawjson.Quote(arguments)),
	}
}

// closeCalls finishes the calls. Unless the upstream has vouched for them, only
// those whose arguments are whole.
func (t *Translator) closeCalls(vouched bool) {
	for _, c := range t.calls.all {
		if c.callID == "" {
			t.announce(c)
		}
		t.takeExtra(c)
		arguments := c.repairedArguments()
		if len(arguments) != len(c.arguments) {
			t.Repairs |= repair.RepeatedArguments
		}
		if vouched && len(bytes.TrimSpace(arguments)) == 0 {
			arguments = []byte("{}")
			t.emitDelta("function_call_arguments", c.outputIndex, arguments)
		}
		if vouched || rawjson.Valid(arguments) {
			t.done(c.outputIndex, c.item(arguments))
		}
	}
}

// repairedArguments touches nothing that is JSON as it was appended, because
// honest fragments can look repeated. Otherwise the last fragment may have said
// it all again, or the first may have been a placeholder.
func (c *call) repairedArguments() []byte {
	last, afterPlaceholder := c.arguments[c.last:], bytes.TrimPrefix(c.arguments, []byte("{}"))
	switch {
	case rawjson.Valid(c.arguments):
	case bytes.HasPrefix(last, c.arguments[:c.first]) && rawjson.IsObject(last):
		return last
	case rawjson.IsObject(afterPlaceholder):
		return afterPlaceholder
	}
	return c.arguments
}
