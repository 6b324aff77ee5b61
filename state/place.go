package state

import (
	"fmt"
	"strconv"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/vault"
)

// A place is where a tree, a conversation or a flight is stored, with the means to read and write
// its values. Both come from its id, which the store never holds. FORMAT.md describes the result.
type place struct {
	key   string
	vault *vault.Vault
}

// placeOf leaves the tenant out of the encryption, so that a move between tenants needs no id.
func placeOf(tenant string, id wire.ID) place {
	v := vaultOf(id)
	return place{key: keyOf(tenant, string(id.Class)+v.Name()), vault: v}
}

func vaultOf(id wire.ID) *vault.Vault { return vault.New(string(id.Class) + id.Tree) }

// storedName returns what stands for an id's tree in keys: its class, and a name that does not give the id away.
func storedName(id wire.ID) string { return string(id.Class) + vaultOf(id).Name() }

// encrypt returns the stored form of a value that has no label.
func (p place) encrypt(field string, content []byte) []byte {
	return p.vault.Encrypt(field, nil, content)
}

// decrypt returns the content of a field's value, or [ErrNotFound] if it has none.
func (p place) decrypt(field string, stored []byte) ([]byte, error) {
	if stored == nil {
		return nil, ErrNotFound
	}
	_, content, err := p.vault.Decrypt(field, stored)
	return content, unreadable(err)
}

// A logPlace is where the log of a background run or of a flight is stored.
type logPlace struct {
	place
	node string
}

func (p place) logOf(node string) logPlace {
	return logPlace{place{key: logKey(p.key, node), vault: p.vault}, node}
}

// batchName is what a batch of a log is bound to. The logs of one tree share a key, so it includes the node.
func batchName(node string, batch int) string { return "log:" + node + ":" + strconv.Itoa(batch) }

// errUnreadable is a kind of [ErrUnavailable] that waiting does not mend.
var errUnreadable = fmt.Errorf("%w: it holds what cannot be read", ErrUnavailable)

// unreadable makes the error for a value that cannot be understood. It returns nil for nil.
func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errUnreadable, err)
}
