package delta

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
)

// withOrigin returns a reasoning item's fields with the origin in its seal.
func withOrigin(fields rawjson.Object, origin string) rawjson.Object {
	if origin == "" || seal.HoldsCalls(fields.Get(encryptedContent)) { // Any model may read the results of a tool.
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
