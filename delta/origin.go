package delta

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
)

// MarkOrigin is for a caller with several upstreams, which must not be sent each other's
// reasoning. Until the next [Stream.Restart], every reasoning item carries origin in a
// seal, in its encrypted_content, and the upstream's own encrypted_content moves inside
// that seal. The upstream's ids cannot be marked, so [Stream.Result] leaves them out.
func (s *Stream) MarkOrigin(origin string) { s.origin = origin }

// withOrigin returns a reasoning item's fields with the origin in its seal.
func withOrigin(fields rawjson.Object, origin string) rawjson.Object {
	if origin == "" {
		return fields
	}
	sealed := sealOf(fields)
	if sealed.Origin != "" { // The upstream is a statefuld with several providers, and needs its own mark back.
		sealed = &seal.Data{Encrypted: fields.Get(encryptedContent)}
	}
	sealed.Origin = origin
	return fields.With(rawjson.Text(encryptedContent, sealed.String()))
}

// sealOf returns the seal in an item's fields. If there is none, it returns a new
// one that holds whatever encrypted_content the upstream gave the item.
func sealOf(fields rawjson.Object) *seal.Data {
	sealed, err := seal.Open(fields.Get(encryptedContent))
	if sealed == nil || err != nil {
		return &seal.Data{Encrypted: fields.Get(encryptedContent)}
	}
	return sealed
}
