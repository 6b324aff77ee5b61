package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// A Digest names a list of items by what a model reads in them. A client does not
// send an item back byte for byte, so the digest ignores what clients drop or
// reorder and no model reads. It looks no deeper than an item's parts, because
// inside arguments and schemas even the order of keys is read.
type Digest [sha256.Size]byte

var (
	unreadInItem = []string{"id", "type", "internal_chat_message_metadata_passthrough"}
	unreadInPart = []string{"annotations", "logprobs"}
	// On any other item, such as a web search, the status tells the model what happened.
	typesWithUnreadStatus = []string{Message, Reasoning, FunctionCall, CustomCall}
	// An empty member is as good as none, apart from these.
	readEvenIfEmpty = []string{"arguments", "input", "output", "text"}
	listsOfParts    = []string{"content", "summary", "output"}
)

// Then returns the digest of the same items with one more.
func (d Digest) Then(item rawjson.Value) Digest {
	h, members := HeaderOf(item), item.Object().Without(unreadInItem...)
	if slices.Contains(typesWithUnreadStatus, h.Type) {
		members = members.Without("status")
	}
	w := digester{sha256.New()}
	w.write('d', d[:])
	w.write('t', []byte(h.Type))
	if h.NeedsID() {
		w.write('i', []byte(h.ID))
	}
	for _, m := range inOrder(members) {
		w.write('m', []byte(m.Name))
		switch {
		case h.Type == Message && m.Name == "content" && m.Value.Kind() == '"':
			w.part(impliedPart(h.Role, m.Value))
		case m.Value.Kind() == '[' && slices.Contains(listsOfParts, m.Name):
			w.parts(m.Value)
		default:
			w.value(m.Value)
		}
	}
	return Digest(w.Sum(nil))
}

// impliedPart is the part that a message's content stands for when it is a string.
func impliedPart(role string, text rawjson.Value) rawjson.Object {
	partType := "input_text"
	if role == "assistant" {
		partType = "output_text"
	}
	return rawjson.Object{rawjson.Text("type", partType), rawjson.Field("text", text)}
}

// inOrder returns the members that say something, sorted by name.
func inOrder(members rawjson.Object) rawjson.Object {
	kept := slices.DeleteFunc(slices.Clone(members), func(m rawjson.Member) bool {
		return m.Value.Blank() && !slices.Contains(readEvenIfEmpty, m.Name)
	})
	slices.SortStableFunc(kept, func(a, b rawjson.Member) int { return cmp.Compare(a.Name, b.Name) })
	return kept
}

type digester struct{ hash.Hash }

// write adds a tag and a length before the bytes, so that no two structures give the same input to the hash.
func (w digester) write(tag byte, p []byte) {
	w.Write(binary.AppendUvarint([]byte{tag}, uint64(len(p))))
	w.Write(p)
}

func (w digester) parts(list rawjson.Value) {
	for part := range list.Elements() {
		if part.Kind() == '{' {
			w.part(part.Object())
		} else {
			w.write('e', part)
		}
	}
}

func (w digester) part(members rawjson.Object) {
	w.write('p', nil)
	for _, m := range inOrder(members.Without(unreadInPart...)) {
		w.write('n', []byte(m.Name))
		w.value(m.Value)
	}
}

// value takes a string by its text, however that is escaped, and all else as it is written.
func (w digester) value(v rawjson.Value) {
	if v.Kind() == '"' {
		w.write('s', v.Text())
	} else {
		w.write('r', v)
	}
}
