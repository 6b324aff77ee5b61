package delta_test

import (
	"testing"

	"github.com/statefuld/statefuld/delta"
	kinds "github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// inFragments writes a call of f, and leaves it to the ending to close it.
func inFragments(ending delta.Ending, fragments ...string) func(*delta.Step) {
	return func(s *delta.Step) {
		call := s.OpenCall("c", "f")
		for _, fragment := range fragments {
			call.Append([]byte(fragment))
		}
		s.Finish(ending)
	}
}

func TestFragmentsThatRestateTheArgumentsCountOnce(t *testing.T) {
	for name, c := range map[string]struct {
		fragments []string
		want      string
		repairs   kinds.Set
	}{
		"plain fragments":            {[]string{`{"a"`, `:1}`}, `f{"a":1}`, 0},
		"none":                       {nil, `f{}`, 0},
		"each restates all":          {[]string{`{"a"`, `{"a":`, `{"a":1}`}, `f{"a":1}`, kinds.RepeatedArguments},
		"after a placeholder":        {[]string{`{}`, `{"a"`, `{"a":1}`}, `f{"a":1}`, kinds.RepeatedArguments},
		"restated and then added to": {[]string{`{"a"`, `{"a":`, `1}`}, `f{"a":1}`, kinds.RepeatedArguments},
		"a nested look-alike":        {[]string{`{"a":`, `{"a":1}`, `}`}, `f{"a":{"a":1}}`, 0},
		"whole twice":                {[]string{`{"a":1}`, `{"a":1}`}, `f{"a":1}`, kinds.JoinedArguments},
		"broken either way":          {[]string{`{"a"`, `{"a":`}, `f{"a"{"a":`, 0},
	} {
		got, repairs := played(t, nil, inFragments(stopped, c.fragments...))
		if got != c.want || repairs&^kinds.FinalTextDiffers != c.repairs {
			t.Errorf("%s: got %s with %v, want %s with %v", name, got, repairs.Names(), c.want, c.repairs.Names())
		}
	}
}

func TestWithoutAReasonOnlyWholeArgumentsCompleteACall(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"a":1}`:        wire.Completed,
		`{"a":1}{"b":2}`: wire.Completed,
		`{"a":1}{"b"`:    wire.Failed,
		`{"a"`:           wire.Failed,
		``:               wire.Failed,
	} {
		step := delta.NewWriter(delta.Options{}).Step(delta.StepOptions{})
		inFragments(delta.Ending{}, arguments)(step)
		if got := step.Result().Outcome.Status; got != want {
			t.Errorf("%q: got %s, want %s", arguments, got, want)
		}
	}
}

func TestAClosedCallWithoutArgumentsOutlastsALimit(t *testing.T) {
	got, _ := played(t, nil, func(s *delta.Step) {
		first := s.OpenCall("a", "f")
		s.OpenCall("b", "g").Close()
		first.Append([]byte(`{"a":1}`))
		s.Finish(outOfTokens)
	})
	if got != `f{"a":1}¦g{}` {
		t.Errorf("got %s", got)
	}
}
