package ws

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const (
	maxOutlineMember = 4 << 10
	maxOutline       = 32 << 10
)

// An outline is written a message that cannot be held, and keeps the short members
// of its JSON object. A refusal needs the type and the lane, and a client may put
// those after megabytes of input.
type outline struct {
	kept   [][]byte
	size   int    // of kept
	member []byte // the one being read, cut off after maxOutlineMember

	depth             int
	inString, escaped bool
}

func (o *outline) Write(p []byte) (int, error) {
	for _, c := range p {
		isInside := o.depth > 0
		o.scan(c)
		switch {
		case !isInside:
		case o.depth == 0 || o.depth == 1 && c == ',' && !o.inString:
			o.endMember()
		case len(o.member) <= maxOutlineMember:
			o.member = append(o.member, c)
		}
	}
	return len(p), nil
}

// scan follows the strings and the nesting.
func (o *outline) scan(c byte) {
	switch {
	case o.escaped:
		o.escaped = false
	case c == '"':
		o.inString = !o.inString
	case o.inString:
		o.escaped = c == '\\'
	case c == '{' || c == '[':
		o.depth++
	case c == '}' || c == ']':
		o.depth--
	}
}

func (o *outline) endMember() {
	member := o.member
	o.member = o.member[:0]
	if len(member) > maxOutlineMember || o.size+len(member) > maxOutline || len(bytes.TrimSpace(member)) == 0 {
		return
	}
	o.kept = append(o.kept, bytes.Clone(member))
	o.size += len(member)
}

// object returns the members that were kept. It is valid JSON if the message was.
func (o *outline) object() rawjson.Value {
	return append(append([]byte("{"), bytes.Join(o.kept, []byte(","))...), '}')
}
