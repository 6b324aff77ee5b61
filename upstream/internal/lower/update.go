package lower

import "github.com/statefuld/statefuld/internal/rawjson"

// updatable are the settings that a configuration_update item can replace.
var updatable = []string{"reasoning.effort", "text.format"}

// readUpdate returns the settings of a configuration_update item, by their paths.
func readUpdate(item rawjson.Value) (update rawjson.Object) {
	for _, path := range updatable {
		if value := item.Object().GetPath(path); !value.Null() {
			update = append(update, rawjson.Field(path, value))
		}
	}
	return update
}

// WithUpdates returns a request's fields with the settings that its context has replaced.
func WithUpdates(fields, updates rawjson.Object) rawjson.Object {
	for _, setting := range updates {
		fields = fields.WithPath(setting)
	}
	return fields
}
