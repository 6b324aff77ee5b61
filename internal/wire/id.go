package wire

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// Class says how long the thing that an id names is kept. It is part of the id,
// so that no store is asked for what it cannot have.
type Class byte

// The classes.
const (
	Stored       Class = 's' // a store:true response
	Transient    Class = 't' // a store:false response on a socket
	Unstored     Class = 'n' // a response that never leaves its process
	Conversation Class = 'c'
)

const (
	idVersion = '1'
	treeLen   = 32
	// NodeLen is the length of [ID.Node].
	NodeLen = 16
	idLen   = 2 + treeLen + NodeLen
)

// ID names a response or a conversation. The format is in state/FORMAT.md, and
// is for good: clients keep these.
type ID struct {
	Class Class
	Tree  string // shared by the responses that are stored together
	Node  string
}

// NewID returns the id of the first node of a new tree.
func NewID(class Class) ID {
	tree := uuid.New()
	return ID{Class: class, Tree: hex.EncodeToString(tree[:])}.Sibling()
}

// Sibling returns a new id in the same tree.
func (id ID) Sibling() ID {
	node := uuid.New()
	id.Node = hex.EncodeToString(node[len(node)-NodeLen/2:])
	return id
}

func (id ID) body() string { return string([]byte{idVersion, byte(id.Class)}) + id.Tree + id.Node }

func (id ID) String() string {
	if id.Class == Conversation {
		return "conv_" + id.body()
	}
	return "resp_" + id.body()
}

var itemPrefixes = map[string]string{
	Message: "msg", Reasoning: "rs", Compaction: "cmp",
	FunctionCall: "fc", FunctionCallOutput: "fco",
	CustomCall: "ctc", CustomCallOutput: "ctco",
	ToolSearchCall: "tsc", SearchCall: "ws",
	MCPListing: "mcpl", MCPCall: "mcp", ApprovalRequest: "mcpr",
	ShellCall: "sh", ShellOutput: "sho",
}

// generalPrefix is for the types of item that have no prefix of their own.
const generalPrefix = "item"

// Item returns the id of the item at a position in the context that id names.
func (id ID) Item(itemType string, position int) string {
	prefix, ok := itemPrefixes[itemType]
	if !ok {
		prefix = generalPrefix
	}
	return prefix + "_" + id.body() + strconv.Itoa(position)
}

// ParseID reads the id of a response or a conversation.
func ParseID(s string) (ID, bool) {
	id, _, ok := cutID(s)
	return id, ok && id.String() == s
}

// ParseItemID reads an item id, and reports whether it is one of ours.
func ParseItemID(s string) (owner ID, position int, ok bool) {
	owner, rest, ok := cutID(s)
	position, err := strconv.Atoi(rest)
	return owner, position, ok && err == nil && position >= 0 && strconv.Itoa(position) == rest
}

func cutID(s string) (id ID, rest string, ok bool) {
	_, body, _ := strings.Cut(s, "_")
	if len(body) < idLen || body[0] != idVersion || strings.Trim(body[2:idLen], "0123456789abcdef") != "" {
		return ID{}, "", false
	}
	id = ID{Class(body[1]), body[2 : 2+treeLen], body[2+treeLen : idLen]}
	switch id.Class {
	case Stored, Transient, Unstored, Conversation:
		return id, body[idLen:], true
	}
	return ID{}, "", false
}
