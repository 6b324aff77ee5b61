// Package seal packs what statefuld needs back from a client into an item's
// encrypted_content, which is the only field that every client returns untouched.
// A seal is neither encrypted nor trusted. Clients keep seals in their own
// files, so every format that was released must stay readable.
package seal

import (
	"encoding/base64"
	"reflect"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const prefix = "statefuld.v1."

// Data is the content of a seal.
type Data struct {
	// For a compaction item.
	Summary string `json:"summary,omitzero"`

	// For a reasoning item from a Chat Completions upstream.
	Field   string                   `json:"field,omitzero"`   // the name that its text came by
	Details rawjson.Value            `json:"details,omitzero"` // the message's reasoning_details
	Extra   rawjson.Value            `json:"extra,omitzero"`   // the message's extra_content
	Calls   map[string]rawjson.Value `json:"calls,omitempty"`  // each call's extra_content, by call id

	// For a reasoning item from a Messages upstream, whose Field is ThinkingField.
	Signature string `json:"signature,omitzero"` // of a thinking block
	Redacted  string `json:"redacted,omitzero"`  // the data of a redacted_thinking block
	// Resumes says that the item is no block of its own. Its text and signature
	// are the rest of the first unsigned block before it in the same answer.
	Resumes bool `json:"resumes,omitzero"`

	// Origin is a digest of the upstream that made the reasoning; it goes back to no other.
	Origin string `json:"origin,omitzero"`

	// For a reasoning item from any upstream, when the client is not Codex.
	Text          []string      `json:"text,omitempty"`           // the raw reasoning, part by part
	SummaryIsCopy bool          `json:"summary_is_copy,omitzero"` // the summary repeats the raw reasoning, and is not the upstream's
	Encrypted     rawjson.Value `json:"encrypted,omitzero"`       // the upstream's own encrypted_content, whose place the seal took
}

// The names that reasoning comes by in Chat Completions.
const (
	ReasoningContentField = "reasoning_content"
	ReasoningField        = "reasoning"
	ThinkTagsField        = "think" // not a field: tags at the start of the content
)

// ThinkingField marks reasoning that came as a block of the Messages API.
const ThinkingField = "thinking"

// String returns the seal as the text of an encrypted_content.
func (s Data) String() string { return prefix + encode(s) }

// Open reads an encrypted_content. The seal is nil if that is someone else's.
func Open(encrypted rawjson.Value) (*Data, error) {
	payload, ours := strings.CutPrefix(encrypted.Str(), prefix)
	if !ours {
		return nil, nil
	}
	seal := &Data{}
	if err := decode(payload, seal); err != nil {
		return nil, err
	}
	return seal, nil
}

func encode(seal any) string { return base64.RawURLEncoding.EncodeToString(rawjson.Marshal(seal)) }

func decode(payload string, seal any) error {
	b, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(payload, "="))
	if err != nil {
		return err
	}
	return rawjson.Unmarshal(rawjson.ValidUTF8(b), seal)
}

// HoldsOnlyCopies reports whether a reasoning item's seal has nothing that the item
// could not carry in the fields of the Responses API.
func (s Data) HoldsOnlyCopies() bool {
	s.Text, s.SummaryIsCopy, s.Encrypted = nil, false, nil
	return reflect.ValueOf(s).IsZero()
}
