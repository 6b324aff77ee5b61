package tools

import (
	"fmt"
	"slices"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func TestAllowedToolsAreOfferedOnce(t *testing.T) {
	tools := Flatten(rawjson.Value(`[{"type":"function","name":"a"},{"type":"function","name":"unwanted"},
		{"type":"namespace","name":"n","tools":[{"type":"function","name":"a"},{"type":"custom","name":"b"}]}]`), nil)
	var got []string
	for _, allowed := range indexTools(tools).allowed(rawjson.Value(`[{"type":"custom","name":"b"},{"type":"function","name":"a"},
		{"type":"namespace","name":"n"},{"type":"function","name":"a"},{"type":"function","namespace":"n","name":"unwanted"}]`)) {
		got = append(got, allowed.Key.flatName())
	}
	if want := []string{"n__b", "a", "n__a"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func BenchmarkAllowedTools(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		entries := make([][]byte, n)
		for i := range entries {
			entries[i] = fmt.Appendf(nil, `{"type":"function","name":"tool_%d"}`, i)
		}
		list := rawjson.Array(entries...)
		tools := Flatten(list, nil)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				indexTools(tools).allowed(list)
			}
		})
	}
}
