package delta

import (
	"slices"
	"testing"
)

// NewStream is New with options for the step.
var NewStream = newStream

// RuleNames returns the names of the matching rules, in order.
func RuleNames() []string {
	var names []string
	for _, r := range rules {
		names = append(names, r.name)
	}
	return names
}

// RemoveRule takes a matching rule out of the table until the test ends. No
// other test of this package may run in parallel with it.
func RemoveRule(t *testing.T, name string) {
	all := rules
	rules = slices.DeleteFunc(slices.Clone(all), func(r rule) bool { return r.name == name })
	t.Cleanup(func() { rules = all })
}
