package endpoint

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"regexp"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

const cacheKeyField = "prompt_cache_key"

// portableKey matches a key that fits in any header, and in any vendor's field.
var portableKey = regexp.MustCompile(`^[!-~]{1,64}$`)

// Encoder gives an API its Encode method. It lowers a request, and adds a routing
// key where the profile has a place for one.
type Encoder struct {
	lowerer *lower.Lowerer
	routing profile.Routing
}

// NewEncoder returns the encoder for one API, which spells requests in a dialect.
func NewEncoder(name profile.API, c APIConfig, d lower.Dialect, accepts lower.Accepts) Encoder {
	var routing profile.Routing
	if !slices.Contains(c.Lowering.Drop, cacheKeyField) {
		routing = c.Profile.Routing[name]
	}
	if routing.Field != "" {
		accepts.Fields = append(slices.Clip(accepts.Fields), routing.Field)
	}
	return Encoder{lowerer: lower.New(d, accepts, c.Lowering), routing: routing}
}

// Encode writes a request.
func (e Encoder) Encode(r lower.Request) (*lower.Encoded, error) {
	if e.routing == (profile.Routing{}) {
		return e.lowerer.Encode(r)
	}
	key := routingKey(r)
	if key != "" && e.routing.Field != "" {
		r.Defaults = r.Defaults.With(rawjson.Text(e.routing.Field, key))
	}
	encoded, err := e.lowerer.Encode(r)
	if err == nil && key != "" && e.routing.Header != "" {
		encoded.Header = http.Header{}
		encoded.Header.Set(e.routing.Header, key)
	}
	return encoded, err
}

// routingKey returns the client's cache key, or else one for the thread, or "" if
// there is neither. A thread's name holds its tenant, so only a hash of it is sent.
func routingKey(r lower.Request) string {
	given := r.Fields.Get(cacheKeyField).Str()
	if portableKey.MatchString(given) {
		return given
	}
	source := cmp.Or(given, r.Thread)
	if source == "" {
		return ""
	}
	sum := sha256.Sum256([]byte("routing key " + source))
	return hex.EncodeToString(sum[:16])
}
