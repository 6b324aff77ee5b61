package state

import (
	"net/url"
)

const keyPrefix = "statefuld:2:{"

// tenantPrefix starts all of a tenant's keys, in the store and in the cache, and no other's.
func tenantPrefix(tenant string) string { return keyPrefix + url.QueryEscape(tenant) + ":" }

// keyOf returns the key of a tree or a conversation, given its [storedName]. The
// braces put it, and the keys made from it, in one cluster slot.
func keyOf(tenant, name string) string { return tenantPrefix(tenant) + name + "}" }

// lockKey returns the key of the lease that a turn holds on the conversation at key.
func lockKey(key string) string { return key + ":lock" }

// leaseKey returns the key of the lease that a background run holds, given that of its tree.
func leaseKey(key, node string) string { return key + ":lease:" + node }

// logKey returns the key of a background run's log, given that of its tree.
func logKey(key, node string) string { return key + logInfix + node }

const logInfix = ":log:"
