package upstream

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
)

// A table finds the route for a model's name. It never changes, so a plan that
// has begun is not disturbed by a reload.
type table struct {
	providers []*provider
	routes    []*route          // of the listed models, in order
	byName    map[string]*route // by their names and their aliases
	catchAll  *provider         // serves the models that are not listed; may be nil

	passesThrough bool // see [Routes.passThrough]
}

// A route is one model at one provider.
type route struct {
	Model
	provider  *provider
	setFields rawjson.Object // the provider's, and then the model's
	adapt     adapt.Set      // the same
	fallbacks []*route
}

// withFallbacks returns the route and then its fallbacks, in the order in which they are asked.
func (r *route) withFallbacks() []*route { return append([]*route{r}, r.fallbacks...) }

// find returns the route for the model that a client names.
func (t *table) find(name string) (*route, error) {
	if r := t.byName[name]; r != nil {
		return r, nil
	}
	if p := t.catchAll; p != nil {
		return &route{Model: Model{Name: name, UpstreamModel: name}, provider: p, setFields: p.setFields, adapt: p.adapt}, nil
	}
	return nil, t.notFound(name)
}

func (t *table) notFound(name string) error {
	message := fmt.Sprintf("The model %.100q does not exist here.", name)
	var names []string
	for _, r := range t.routes {
		names = append(names, r.Name)
	}
	if names != nil {
		message += " The models are: " + strings.Join(names, ", ") + "."
	}
	return wire.Errorf(http.StatusNotFound, "model_not_found", "%s", message).On("model")
}
