// Package tenant says whose data a client's key reaches.
package tenant

import (
	"crypto/sha256"
	"encoding/hex"
)

// Of returns the tenant of a key: that of its name, or of its secret if it has no
// name. Stored data is found by it, so the derivation must never change. The labels
// keep a secret from passing for a name.
func Of(name, secret string) string {
	label := "statefuld tenant key\x00" + secret
	if name != "" {
		label = "statefuld tenant name\x00" + name
	}
	sum := sha256.Sum256([]byte(label))
	return hex.EncodeToString(sum[:])
}

// An Amount is a measure of a tenant's data.
type Amount struct {
	Responses, Conversations int64
	Bytes                    int64 // roughly
}

// Add adds b to a.
func (a *Amount) Add(b Amount) {
	a.Responses += b.Responses
	a.Conversations += b.Conversations
	a.Bytes += b.Bytes
}

// IsZero reports whether there is no response and no conversation.
func (a *Amount) IsZero() bool { return a.Responses == 0 && a.Conversations == 0 }
