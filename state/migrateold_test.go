package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// An oldReplica makes the writes of a release that stored format 1.
type oldReplica struct{ *rig }

const oldSettings, oldLife = `{"model":"m"}`, 5 * time.Hour

func textPair(field, format string, args ...any) kv.Pair {
	return kv.Pair{Field: field, Value: fmt.Appendf(nil, format, args...)}
}

func oldRecord(node, parent string, outputs byte, words ...string) kv.Pair {
	b := append([]byte("1"+cmp.Or(parent, kv.NoLink)), outputs)
	for _, item := range items(words...) {
		b = append(binary.AppendUvarint(b, uint64(len(item.JSON))), item.JSON...)
		b = append(binary.AppendUvarint(b, uint64(len(item.UpstreamID))), item.UpstreamID...)
	}
	return kv.Pair{Field: recordField(node), Value: binary.BigEndian.AppendUint32(b, crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)))}
}

// oldHead takes more members, each with a comma before it.
func oldHead(id wire.ID, more string) kv.Pair {
	return textPair(headPrefix+id.Node, `{"v":1,"record":%q,"size":9,"settings":"%x","response":{"n":1}%s}`, id.Node, sha256.Sum256([]byte(oldSettings)), more)
}

func (o oldReplica) key(id wire.ID) string { return format1KeyOf(o.tenant, id) }

func (o oldReplica) write(key string, c kv.Change) {
	o.Helper()
	testkit.Must(o, o.backend.Apply(o.Context(), key, c))
}

// respond stores a response whose input is word. The zero parent starts a tree.
func (o oldReplica) respond(parent wire.ID, word, more string, ancestors ...kv.Pair) wire.ID {
	id := wire.NewID(wire.Stored)
	if parent.Tree != "" {
		id = parent.Sibling()
	}
	settings := textPair(fmt.Sprintf("%s%x", settingsPrefix, sha256.Sum256([]byte(oldSettings))), oldSettings)
	o.write(o.key(id), kv.Change{
		Set: append(ancestors, oldRecord(id.Node, parent.Node, 1, word, strings.ToUpper(word)), oldHead(id, more), settings),
		Add: []kv.Counter{{Field: liveField, N: 1}, {Field: sizeField, N: 100}}, TTL: oldLife,
	})
	return id
}

// remove reports whether it found the response.
func (o oldReplica) remove(id wire.ID) bool {
	field := headPrefix + id.Node
	c := kv.Change{If: []kv.Guard{kv.Present(field)}, Delete: []string{field}, Add: []kv.Counter{{Field: liveField, N: -1}}}
	return o.backend.Apply(o.Context(), o.key(id), c) == nil
}

func (o oldReplica) log(id wire.ID) {
	o.write(logKey(o.key(id), id.Node), kv.Change{Set: []kv.Pair{textPair("0", "x\ny\n"), textPair("1", "z\n")}, TTL: time.Hour})
}

func (o oldReplica) hold(key string) (release func()) {
	o.write(key, kv.Change{Set: []kv.Pair{textPair(ownerField, "old")}, TTL: time.Hour})
	return func() { o.write(key, kv.Change{Drop: true}) }
}

func (o oldReplica) startRun(parent wire.ID) (id wire.ID, release func()) {
	id = o.respond(parent, "r", `,"status":"running","logged":true`)
	o.log(id)
	return id, o.hold(leaseKey(o.key(id), id.Node))
}

func oldConversationHead(records int, more string) kv.Pair {
	return textPair(conversationField, `{"v":1,"revision":"r%d","created_at":1,"metadata":{},"records":%[1]d,"count":%d,"size":9%s}`, records, 2*records, more)
}

// converse stores a conversation that has had one turn.
func (o oldReplica) converse() (conversation, last wire.ID) {
	conversation, last = wire.NewID(wire.Conversation), o.respond(wire.ID{}, "c", "")
	conversation.Node = conversationNode
	head := oldConversationHead(1, fmt.Sprintf(`,"last":{"id":%q,"count":2}`, last))
	o.write(o.key(conversation), kv.Change{Set: []kv.Pair{oldRecord(numberedNode(1), "", 0, "c", "C"), head}})
	return conversation, last
}

// add adds two items to what converse stored, and reports whether it found the conversation.
func (o oldReplica) add(conversation wire.ID) bool {
	return o.backend.Apply(o.Context(), o.key(conversation), kv.Change{
		If:  []kv.Guard{kv.Present(conversationField)},
		Set: []kv.Pair{oldRecord(numberedNode(2), numberedNode(1), 0, "x", "y"), oldConversationHead(2, "")},
	}) == nil
}

// oldData has four responses and a conversation.
type oldData struct{ root, child, background, conversation, last wire.ID }

func (o oldReplica) fill() (d oldData) {
	d.root = o.respond(wire.ID{}, "a", "")
	d.child, d.background = o.respond(d.root, "b", ""), o.respond(d.root, "g", `,"logged":true`)
	o.log(d.background)
	d.conversation, d.last = o.converse()
	return d
}

func (r *rig) wantOldData(d oldData) {
	r.Helper()
	r.wantOldResponses(d)
	r.wantLog(d.background.String(), "x y z")
}

func (r *rig) wantOldResponses(d oldData) {
	r.Helper()
	r.wantContext(Turn{Parent: d.child.String()}, "a A b B")
	r.wantContext(Turn{Conversation: d.conversation.String()}, "c C")
	got, err := r.Get(r.Context(), r.tenant, d.last.String())
	if err != nil || string(got.Settings) != oldSettings || len(got.Output) != 1 {
		r.Errorf("got %+v, %v", got, err)
	}
}

// migrateAll wants nothing left in format 1 but leases.
func (r *rig) migrateAll() {
	r.Helper()
	testkit.Must(r, r.migrateTenants(r.Context(), r.tenant))
	r.wantNoFormat1()
}

func (r *rig) wantNoFormat1() {
	r.Helper()
	testkit.Must(r, r.findFormat1())
}

func (r *rig) findFormat1() error {
	return r.eachKeyUnder(r.Context(), format1TenantPrefix(r.tenant), func(key, suffix string) error {
		if strings.HasPrefix(suffix, ":lease:") {
			return nil
		}
		return errors.New(key + suffix + " is left")
	})
}
