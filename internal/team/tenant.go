package team

import (
	"crypto/sha256"
	"encoding/hex"
)

// This file says whose data a client's key reaches.

// TenantOf returns the tenant of a key: that of its name, or of its secret if it has no
// name. Stored data is found by it, so the derivation must never change. The labels
// keep a secret from passing for a name.
func TenantOf(name, secret string) string {
	label := "statefuld tenant key\x00" + secret
	if name != "" {
		label = "statefuld tenant name\x00" + name
	}
	sum := sha256.Sum256([]byte(label))
	return hex.EncodeToString(sum[:])
}
