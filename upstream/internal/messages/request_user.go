package messages

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// opaqueID matches a name that goes as it is, since a gateway may keep its accounts by it.
var opaqueID = regexp.MustCompile(`^[\w.:-]{1,256}$`)

// userID returns the request's user, or nil. The API refuses an email address
// and asks for nothing personal, so whatever is not a plain id is hashed.
func userID(fields rawjson.Object) rawjson.Value {
	user := fields.Get("safety_identifier").Or(fields.Get("user"))
	name := user.Text()
	if len(name) == 0 || opaqueID.Match(name) {
		return user
	}
	sum := sha256.Sum256(name)
	return rawjson.Quote(hex.EncodeToString(sum[:]))
}
