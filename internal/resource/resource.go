// Package resource presents what the store holds as the API's objects: stored
// responses, their items and events, and conversations.
package resource

import (
	"errors"
	"net/http"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

// Tenant is one tenant's view of the store. Its errors are fit for the client.
type Tenant struct {
	Store *state.Store
	Name  string
	// MaxSize bounds the items of one request once its references are expanded.
	MaxSize int64
}

// Explain turns an error of the store's, about the thing with an id, into the client's.
func Explain(err error, thing, id string) error {
	switch {
	case errors.Is(err, state.ErrNotFound):
		return wire.Errorf(http.StatusNotFound, "not_found", "%s with id %s %v.", thing, wire.QuoteID(id), err)
	case errors.Is(err, state.ErrLocked):
		return wire.Errorf(http.StatusBadRequest, "conversation_locked", "Another turn is running on this conversation.").On("conversation")
	case errors.Is(err, state.ErrTooLarge):
		return wire.Errorf(http.StatusBadRequest, wire.CodeOverflow, "Nothing was added, as %v.", err).With(wire.HintSizeLimit)
	case errors.Is(err, state.ErrUnavailable):
		return wire.Errorf(http.StatusServiceUnavailable, wire.CodeStore,
			"statefuld cannot use its store just now; its log has the cause. Send the request again.").Because(err)
	}
	return err
}

func deleted(id, object string) rawjson.Value {
	return rawjson.Object{rawjson.Text("id", id), rawjson.Text("object", object), rawjson.Field("deleted", rawjson.Value("true"))}.Raw()
}
