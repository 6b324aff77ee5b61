package upstream

import (
	"slices"

	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// A Preset is a provider that a user can pick by name: where it is, and how it is best called.
type Preset = profile.Preset

// Presets returns the hosted providers, and then the servers that users run themselves.
func Presets() []Preset { return slices.Clone(profile.Presets) }
