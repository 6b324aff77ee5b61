// Package vault encrypts what is stored under an id with a key that comes from
// that id. Nobody keeps a key: the client that has the id brings it along.
//
// A stored value is these bytes, in order:
//
//	version   the character '2'
//	label     a uvarint length, then bytes that can be read without the key
//	packing   's' if the content is compressed as an S2 block, or else '-'
//	content   AES-256-GCM: a random nonce, the ciphertext and the tag
//
// All that precedes the content is authenticated, and so is the name of the value's field.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
)

const (
	version = '2'

	// purpose keeps these keys apart from anything else that is derived from an id.
	purpose = "statefuld store 2"

	nameSize, keySize = 16, 32
)

// ErrDamaged is for a value that was changed or cut, or made for another field or secret.
var ErrDamaged = errors.New("a value is damaged")

// A Vault holds what one secret gives. It is safe for concurrent use.
type Vault struct {
	name      string
	aead      cipher.AEAD
	digestKey []byte
}

// New returns the vault of a secret. The secret must be too random to guess,
// because deriving from it is fast.
func New(secret string) *Vault {
	derived := must(hkdf.Key(sha256.New, []byte(secret), nil, purpose, nameSize+2*keySize))
	name, cipherKey, digestKey := derived[:nameSize], derived[nameSize:nameSize+keySize], derived[nameSize+keySize:]
	return &Vault{
		name:      hex.EncodeToString(name),
		aead:      must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(cipherKey)))),
		digestKey: digestKey,
	}
}

// must is for calls that fail only on a size or an option that is constant here.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Name returns 32 hex digits under which to store the vault's values. They tell nothing of the secret.
func (v *Vault) Name() string { return v.name }

// Digest returns 32 hex digits that are the same for the same text. Without the
// secret, they cannot confirm a guess at it.
func (v *Vault) Digest(text string) string {
	mac := hmac.New(sha256.New, v.digestKey)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:nameSize])
}

// Encrypt returns the value to store in a field. The label, which may be empty,
// stays readable. No two calls return the same bytes.
func (v *Vault) Encrypt(field string, label, content []byte) []byte {
	packing, packed := pack(content)
	header := slices.Concat(binary.AppendUvarint([]byte{version}, uint64(len(label))), label, []byte{packing})
	stored := append(make([]byte, 0, len(header)+len(packed)+v.aead.Overhead()), header...)
	return v.aead.Seal(stored, nil, packed, associated(header, field))
}

// Decrypt returns what was given to [Vault.Encrypt] for the same field and secret, or an error.
func (v *Vault) Decrypt(field string, stored []byte) (label, content []byte, err error) {
	header, label, err := cutHeader(stored)
	if err != nil {
		return nil, nil, err
	}
	packed, err := v.aead.Open(nil, nil, stored[len(header):], associated(header, field))
	if err != nil {
		return nil, nil, ErrDamaged
	}
	content, err = unpack(header[len(header)-1], packed)
	if err != nil {
		return nil, nil, err
	}
	return label, content, nil
}

// Label returns a stored value's label. Only [Vault.Decrypt] can tell whether it is genuine.
func Label(stored []byte) ([]byte, error) {
	_, label, err := cutHeader(stored)
	return label, err
}

// associated returns what is authenticated beside the content. A header says where
// it ends, so no other header and field give the same bytes.
func associated(header []byte, field string) []byte { return slices.Concat(header, []byte(field)) }

// cutHeader returns all that precedes a value's content, and the label in that.
func cutHeader(stored []byte) (header, label []byte, err error) {
	if len(stored) == 0 {
		return nil, nil, ErrDamaged
	}
	if stored[0] != version {
		return nil, nil, fmt.Errorf("a value has the format %q, and this version of statefuld reads format %q", stored[0], version)
	}
	size, n := binary.Uvarint(stored[1:])
	if n <= 0 || size >= uint64(len(stored[1+n:])) {
		return nil, nil, ErrDamaged
	}
	end := 1 + n + int(size)
	return stored[:end+1], stored[1+n : end : end], nil
}
