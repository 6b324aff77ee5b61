package wire

import (
	"encoding/base64"
	"strings"
)

const sealPrefix = "statefuld.v1."

// Seal is what statefuld puts in an item's encrypted_content, the only field
// that every client sends back untouched. It lives on in clients' files, so its
// format is for good. It is neither encrypted nor trusted.
type Seal struct {
	// For a compaction item.
	Summary string `json:"summary,omitzero"`

	// For a reasoning item from a Chat Completions upstream.
	Field   string         `json:"field,omitzero"`   // the name that its text came by
	Details Raw            `json:"details,omitzero"` // the message's reasoning_details
	Extra   Raw            `json:"extra,omitzero"`   // the message's extra_content
	Calls   map[string]Raw `json:"calls,omitempty"`  // each call's extra_content, by call id
}

// The names that reasoning comes by in Chat Completions.
const (
	ReasoningContentField = "reasoning_content"
	ReasoningField        = "reasoning"
	ThinkTagsField        = "think" // not a field: tags at the start of the content
)

func (s Seal) String() string { return sealPrefix + base64.RawURLEncoding.EncodeToString(Marshal(s)) }

// OpenSeal reads an encrypted_content. The seal is nil if that is someone else's.
func OpenSeal(encrypted Raw) (*Seal, error) {
	payload, ours := strings.CutPrefix(encrypted.Str(), sealPrefix)
	if !ours {
		return nil, nil
	}
	b, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(payload, "="))
	if err != nil {
		return nil, err
	}
	seal := &Seal{}
	return seal, Unmarshal(ValidUTF8(b), seal)
}
