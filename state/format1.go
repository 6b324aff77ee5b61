package state

// Format 1 had ids in its keys, and its values in the clear. This file is all that reads it,
// and it does no I/O. Its patterns and offsets are those of the releases, and never change.

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"iter"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// format1Prefix starts the keys that belong to a tenant. The others, such as those of usage, are the same in format 2.
const format1Prefix = "statefuld:1:{"

var (
	// format1Key gives a tenant, a class, a tree, a suffix, and the node if that is a log's.
	format1Key = regexp.MustCompile(`^statefuld:1:\{([^:]*):([stcf])([0-9a-f]{32})\}(|:lock|:lease:[0-9a-f]{16}|:log:([0-9a-f]{16}|0))$`)
	// format1Field gives the kind of a field that is named for a node, a digest or a number, and that name.
	format1Field = regexp.MustCompile(`^(r:|h:|e:|m:h:|s:|j:|)([0-9a-f]{1,64})$`)
	// format1Mark matches the counters and random tokens that stay in the clear.
	format1Mark = regexp.MustCompile(`^[\w-]{1,36}$`)
)

// A format1Hash converts one hash to format 2. Encryption is random, so no two conversions give the same bytes.
type format1Hash struct {
	place   // of its tree or conversation in format 2
	tenant  string
	id      wire.ID // Its node is set only for a log.
	suffix  string  // what follows the key of the tree, as for a log or a lease
	damaged int     // how many of the values so far could not be understood
}

// parseFormat1Key reports false for a key that no id leads to.
func parseFormat1Key(key string) (*format1Hash, bool) {
	m := format1Key.FindStringSubmatch(key)
	if m == nil {
		return nil, false
	}
	tenant, err := url.QueryUnescape(m[1])
	if err != nil {
		return nil, false
	}
	id := wire.ID{Class: wire.Class(m[2][0]), Tree: m[3], Node: m[5]}
	return &format1Hash{place: placeOf(tenant, id), tenant: tenant, id: id, suffix: m[4]}, true
}

// format1KeyOf returns the key that a tree or a conversation had. Suffixes are the same in both formats.
func format1KeyOf(tenant string, id wire.ID) string {
	return format1TenantPrefix(tenant) + string(id.Class) + id.Tree + "}"
}

func format1TenantPrefix(tenant string) string { return format1Prefix + url.QueryEscape(tenant) + ":" }

// newKey returns the hash's key in format 2.
func (h *format1Hash) newKey() string { return h.key + h.suffix }

func (h *format1Hash) isLog() bool { return h.id.Node != "" }

// convertAll converts all of the hash's fields, which may come in any order, and more than once.
//
// A log of the first release names neither its owner nor its end. It was taken to be
// whole unless it had a gap, so it is given the end that says so.
func (h *format1Hash) convertAll(fields iter.Seq[kv.Pair]) iter.Seq[kv.Pair] {
	return func(yield func(kv.Pair) bool) {
		batches, end, lacksEnd := map[int]bool{}, 0, h.isLog()
		for p := range fields {
			if n, err := strconv.Atoi(p.Field); err == nil {
				batches[n], end = true, max(end, n+1)
			} else {
				lacksEnd = false
			}
			if !yield(h.convert(p)) {
				return
			}
		}
		if lacksEnd && end > 0 && len(batches) == end {
			yield(kv.Pair{Field: logEndField, Value: []byte(strconv.Itoa(end))})
		}
	}
}

// convert converts one field. A value that is damaged is encrypted as it is, but bound to another
// name than its field's. So it is neither lost nor left in the clear, and a reader still finds it damaged.
func (h *format1Hash) convert(old kv.Pair) kv.Pair {
	field, value := h.convertField(old.Field, old.Value)
	if value == nil {
		h.damaged++
		value = h.vault.Encrypt("damaged:"+field, []byte(kv.NoLink), old.Value) // The label ends a walk along records.
	}
	return kv.Pair{Field: field, Value: value}
}

// convertField returns a nil value for one that is damaged.
func (h *format1Hash) convertField(field string, value []byte) (string, []byte) {
	switch field {
	case conversationField, claimPrefix + conversationField:
		var c conversationHead
		if !decodeFormat1Head(value, &c) {
			return field, nil
		}
		return field, h.encodeConversation(c)
	case liveField, sizeField, moverField, arrivingField, ownerField, deletedField, logEndField, firstField, aliveField, readerField, cancelField:
		if !format1Mark.Match(value) {
			return field, nil
		}
		return field, value
	}
	m := format1Field.FindStringSubmatch(field)
	if m == nil { // The name itself is damaged, and may hold anything.
		return "damaged:" + h.vault.Digest(field), nil
	}
	switch kind, name := m[1], m[2]; kind {
	case kv.RecordPrefix:
		return field, h.convertRecord(name, value)
	case settingsPrefix:
		field = settingsPrefix + h.settingsName(name)
		digest := sha256.Sum256(value)
		return field, h.encryptIf(hex.EncodeToString(digest[:]) == name, field, value)
	case journalPrefix:
		return field, h.encryptIf(rawjson.Unmarshal(value, &journalEntry{}) == nil, field, value)
	case "":
		n, err := strconv.Atoi(name)
		return field, h.encryptIf(err == nil && h.isLog() && bytes.HasSuffix(value, []byte("\n")), batchName(h.id.Node, n), value)
	default:
		return field, h.convertHead(name, value)
	}
}

func (h *format1Hash) encryptIf(isSound bool, name string, value []byte) []byte {
	if !isSound {
		return nil
	}
	return h.encrypt(name, value)
}

func (h *format1Hash) convertHead(node string, value []byte) []byte {
	var old head
	if !decodeFormat1Head(value, &old) {
		return nil
	}
	if old.Settings != "" {
		old.Settings = h.settingsName(old.Settings)
	}
	return h.encodeHead(node, old)
}

// decodeFormat1Head reads the head of a response or of a conversation, which was JSON with its version in "v".
func decodeFormat1Head(value rawjson.Value, into any) bool {
	return rawjson.Unmarshal(value, into) == nil && value.Get("v").Count() == 1
}

// convertRecord reads a record. That was the character '1', the parent's node or 16 dashes,
// what format 2 encrypts but with no names for its items, and the CRC-32C of all that, big-endian.
func (h *format1Hash) convertRecord(node string, value []byte) []byte {
	const parentEnd = 1 + wire.NodeLen
	if len(value) < parentEnd+crc32.Size || value[0] != '1' {
		return nil
	}
	body, sum := value[:len(value)-crc32.Size], value[len(value)-crc32.Size:]
	r, err := parseRecord(body[parentEnd:])
	if err != nil || binary.BigEndian.Uint32(sum) != crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)) {
		return nil
	}
	r.parent = strings.Trim(string(body[1:parentEnd]), "-")
	return h.encodeRecord(node, r)
}
